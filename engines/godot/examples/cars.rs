//! The tutorial's game as a GDExtension.

foretick_godot::export!(foretick_test_games::cars::Race);
