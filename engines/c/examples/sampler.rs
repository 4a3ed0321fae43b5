//! The sampler as a C library.

foretick_c::export!(foretick_test_games::sampler::Sampler);
