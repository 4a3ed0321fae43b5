//! Foretick's real server and client cores over modelled links, in virtual time.
