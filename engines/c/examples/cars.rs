//! The tutorial's game as a C library.

foretick_c::export!(foretick_test_games::cars::Race);
