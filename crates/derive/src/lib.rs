//! The derive macro that declares Foretick's replicated fields.
