extends SceneTree
## What the tests share. Each overrides `run`, and the process fails unless that gets to its end.

var arguments := OS.get_cmdline_user_args()
var played := ForetickMatch.new()
var failed := false


func _initialize() -> void:
	Engine.max_fps = 60
	root.add_child(played)
	create_timer(120).timeout.connect(quit.bind(1))
	var ended = await run()
	quit(0 if ended and not failed else 1)


func run() -> bool:
	await process_frame
	return false


func check(value: Variant, wanted: Variant = true) -> void:
	if typeof(value) != typeof(wanted) or value != wanted:
		push_error("%s is not %s" % [var_to_str(value), var_to_str(wanted)])
		failed = true


func until(done: Callable) -> void:
	while not done.call():
		await played.drawn


func scene_of(node: Node) -> PackedScene:
	var scene := PackedScene.new()
	scene.pack(node)
	node.free()
	return scene
