//! The QUIC set-up that Foretick's server and clients share.
