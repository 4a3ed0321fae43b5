#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    foretick_harness::client::run(bytes);
});
