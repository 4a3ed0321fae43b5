//! Foretick's bundled game.
