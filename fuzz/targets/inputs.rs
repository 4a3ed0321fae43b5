#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    foretick_harness::inputs::run(bytes);
});
