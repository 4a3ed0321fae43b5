extends "fixture.gd"
## Exports a level as the editor's Scene > Export As > glTF 2.0 Scene does, to the file it is given.


func run() -> bool:
	var level := Node3D.new()
	var ground := MeshInstance3D.new()
	ground.mesh = PlaneMesh.new()
	ground.scale = Vector3(10, 1, 10)
	var block := CSGBox3D.new()
	block.position.y = 2.5
	var body := StaticBody3D.new()
	var unseen := CollisionShape3D.new()
	unseen.shape = BoxShape3D.new()
	unseen.position.y = 9
	body.add_child(unseen)
	for node in [ground, block, body]:
		level.add_child(node)
	root.add_child(level)
	await process_frame
	await process_frame
	var document := GLTFDocument.new()
	var state := GLTFState.new()
	check(document.append_from_scene(level, state), OK)
	check(document.write_to_filesystem(state, arguments[0]), OK)
	return true
