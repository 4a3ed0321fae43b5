//! The whole system, by behaviour. One program, since each would take long to link.

mod admission;
mod arena;
mod binaries;
mod bursts;
mod clocks;
mod coming_back;
mod corrections;
mod drawing;
mod events;
mod fault_search;
mod hostile_packets;
mod interest;
mod journal;
mod limits;
mod middlebox;
mod over_quic;
mod predicted_things;
mod rates;
mod replays;
mod seats;
mod shots;
mod sockets;
mod techniques;
mod toy;
mod web_transport;
