//! The bundled game as a C library.

foretick_c::export!(foretick::arena::Arena);
