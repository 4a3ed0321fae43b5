//! Foretick's messages, codecs and link model.
