//! The bundled game as a GDExtension.

foretick_godot::export!(foretick::arena::Arena);
