//! The sampler as a GDExtension.

foretick_godot::export!(foretick_test_games::sampler::Sampler);
