extends "fixture.gd"
## What a frame costs the node, with a Node3D for each entity. It takes a server's address.


class Timing:
	extends Node
	var microseconds := 0

	func _process(_delta: float) -> void:
		microseconds = Time.get_ticks_usec()


func run() -> bool:
	var before := Timing.new()
	before.process_priority = -1
	root.add_child(before)
	var scene := scene_of(Node3D.new())
	played.scenes = {"Echo": scene, "Mote": scene, "Marker": scene}
	played.address = arguments[0]
	played.room = "godot"
	check(played.join())
	var times := []
	while times.size() < 720:
		await played.drawn
		if played.get_child_count() == 256:
			times.append(Time.get_ticks_usec() - before.microseconds)
	times = times.slice(120)
	times.sort()
	print("Godot %d %d" % [times[300], times[594]])
	return true
