//! Foretick's predicting client, its QUIC driver and its bots.
