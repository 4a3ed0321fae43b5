extends "fixture.gd"
## Plays among bots, through the mobile link. It takes `arena` or `cars`, and the server's address.

var starts := {}
var moved := {}
var heard := false


func run() -> bool:
	var is_arena := arguments[0] == "arena"
	played.scenes = {"Fighter" if is_arena else "Car": scene_of(Node3D.new())}
	played.address = arguments[1]
	played.link = "mobile"
	played.spawned.connect(func(id, _kind, _instance): start(id))
	played.teleported.connect(start)
	played.despawned.connect(func(id): starts.erase(id))
	check(played.join())
	await until(func(): return played.get_phase() == "Playing")
	if is_arena:
		played.event_received.connect(func(it): heard = heard or "from Godot" in str(it))
		check(played.send({"Chat": {"name": "", "text": "from Godot"}}))
	else:
		played.event_received.connect(func(lap): heard = lap.seconds > 1)
		check(played.send({"player": 1, "seconds": 1}))
	var frames := 0
	while not (heard and moved.size() == 2 and frames > 120):
		frames += 1
		if is_arena:
			check(played.set_input("walk", {"movement": Vector2(0, 1), "yaw": frames / 2.0}))
		else:
			check(played.set_input("throttle", 1) and played.set_input("steer", 0.3))
		await played.drawn
		for id in starts:
			if (played.get_instance(id).position - starts[id]).slide(Vector3.UP).length() > 3:
				moved[played.get_driver(id) == played.get_player()] = true
	var figures = played.get_figures()
	check(figures.rtt_ms > 100 and figures.corrections.desync == 0)
	return true


func start(id: int) -> void:
	if played.get_instance(id):
		starts[id] = played.get_instance(id).position
