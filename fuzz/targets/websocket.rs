#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    foretick_fuzz_targets::websocket::run(bytes);
});
