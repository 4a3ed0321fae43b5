extends "fixture.gd"
## Tries every type of field, the signals and the errors. It takes a server's address and a replay.

const SAMPLE := {
	"throw": true,
	"stick": Vector2(0.5, -2),
	"type": "High",
	"serial": -2,
	"count": 4000000000,
	"short": -7,
	"cells": [Vector2i(1, -2), Vector2i(3, 4)],
	"turn": Quaternion(0, 1, 0, 0),
	"target": 0.25,
	"pair": {"0": 200, "1": true},
	"panic": false,
}

var motes := []


func run() -> bool:
	played.address = arguments[0]
	played.room = "godot"
	played.link = "wifi"
	played.scenes = {"Moth": scene_of(Node.new())}
	check(played.join(), false)
	played.scenes = {"Mote": scene_of(Node2D.new())}
	played.pixels_per_metre = 10
	played.spawned.connect(func(id, kind, _it): motes.append_array([id] if kind == "Mote" else []))
	played.despawned.connect(func(id): motes.erase(id))
	check(played.join())
	await played.map_changed
	await every_type_comes_back_as_it_went()
	a_mistake_is_refused()
	await a_match_goes_to_another_map_and_ends()

	played.room = "godot-panic"
	check(played.join() and played.set_input("panic", true))
	check((await played.ended)[0], "Panicked")

	check(played.play_replay(arguments[1]))
	await played.map_changed
	played.seek(0.5, 0)
	await until(func(): return played.get_replay_seconds() == 0.5 and motes.size() == 254)
	# A handler may leave, and a script may free an instance.
	played.get_instance(motes[0]).free()
	played.drawn.connect(played.leave)
	await played.drawn
	await process_frame
	await process_frame
	check([motes, played.get_child_count(), played.get_phase()], [[], 0, "Ended"])
	return true


func every_type_comes_back_as_it_went() -> void:
	check(played.set_input("", SAMPLE))
	var raised = await played.effect_raised
	check(raised[2], {"count": 4000000000})
	await until(func(): return played.get_field(raised[1], "sample.stick.y") == -2.0)
	check(played.get_field(raised[1], "sample"), SAMPLE)
	check(played.get_field(raised[1], "sample.cells.1"), Vector2i(3, 4))
	check(played.get_field(raised[1], "stuned"), null)
	check(played.set_input("target", null))
	await until(func(): return played.get_field(raised[1], "sample.target") == null)


func a_mistake_is_refused() -> void:
	for wrong in [["stik", 1], ["short", 128], ["type", "Top"], ["stick", Vector3.ONE]]:
		check(played.set_input(wrong[0], wrong[1]), false)
	var endless := {}
	endless["Say"] = endless
	for event in ["Sing", {"Move": -1}, endless, {"Say": played}]:
		check(played.send(event), false)
	endless.clear()


func a_match_goes_to_another_map_and_ends() -> void:
	check(played.send("Stun"))
	await played.effect_cancelled
	check(played.send({"Say": "é"}))
	check(await played.shared_changed, ["Motto", "Player", played.get_player(), "é"])
	check(played.get_shared("Motto", "Player", played.get_player()), "é")

	check(played.send({"Move": 2}))
	await played.map_changed
	check(played.get_setup(), 2)
	await until(func(): return motes.size() == 2)
	var at: Vector3 = played.get_field(motes[0], "at")
	check(played.get_instance(motes[0]).position.is_equal_approx(10 * Vector2(at.x, at.z)))

	check(played.send("Kick"))
	check(await played.ended, ["Kicked", "as you asked"])
