extends Node3D
## The bundled game. WASD walks, Space jumps, the arrows turn, F fires and G throws.

var setup: Dictionary
var fighters: Dictionary = {}
var yaw: float = 0.0

@onready var played: ForetickMatch = $Match


func _ready() -> void:
	played.map_changed.connect(build_level)
	played.spawned.connect(dress)
	played.despawned.connect(func(id: int) -> void: fighters.erase(id))
	played.drawn.connect(follow)
	played.event_received.connect(print)
	played.phase_changed.connect($Status.set_text)
	played.ended.connect(func(_reason: String, message: String) -> void: $Status.text = message)
	for address: String in OS.get_cmdline_user_args():
		played.address = address
	played.join()


func _process(delta: float) -> void:
	yaw += axis(KEY_RIGHT, KEY_LEFT) * 150.0 * delta
	played.set_input("walk.yaw", yaw)
	played.set_input("walk.movement", Vector2(axis(KEY_A, KEY_D), axis(KEY_S, KEY_W)))
	played.set_input("walk.jump", Input.is_physical_key_pressed(KEY_SPACE))
	played.set_input("fire", Input.is_physical_key_pressed(KEY_F))
	played.set_input("throw", Input.is_physical_key_pressed(KEY_G))


func axis(less: Key, more: Key) -> float:
	return float(Input.is_physical_key_pressed(more)) - float(Input.is_physical_key_pressed(less))


func vector(parts: Array) -> Vector3:
	return Vector3(parts[0], parts[1], parts[2])


func build_level() -> void:
	setup = played.get_setup()
	var surface := SurfaceTool.new()
	surface.begin(Mesh.PRIMITIVE_TRIANGLES)
	surface.set_smooth_group(-1)
	for triangle: Array in setup.mesh.triangles:
		# Godot's front faces are clockwise.
		for corner: int in [2, 1, 0]:
			surface.add_vertex(vector(setup.mesh.vertices[triangle[corner]]))
	surface.generate_normals()
	$Level.mesh = surface.commit()


func dress(id: int, kind: String, instance: Node) -> void:
	var mesh: MeshInstance3D = instance.get_node("Mesh")
	var driver := played.get_driver(id)
	var material := StandardMaterial3D.new()
	material.albedo_color = Color.from_hsv(fmod(0.1 + driver * 0.19, 1.0), 0.7, 0.85)
	mesh.material_override = material
	if kind == "Fighter":
		fighters[id] = instance
	elif kind == "Crate" or kind == "Platform":
		var index: int = played.get_field(id, "index")
		var prop: Dictionary = setup.crates[index][0] if kind == "Crate" else setup.platforms[index]
		mesh.scale = 2.0 * vector(prop.shape.box.half_extents)


func follow() -> void:
	for id: int in fighters:
		var fighter: Node3D = fighters[id]
		var driver := played.get_driver(id)
		fighter.visible = played.get_field(id, "health") > 0
		fighter.get_node("Name").text = str(played.get_shared("Name", "Player", driver))
		if driver == played.get_player():
			var eye := fighter.transform * Vector3(0, 4, 7)
			$Camera.look_at_from_position(eye, fighter.transform * Vector3(0, 1, -4))
