//! `.cmt` and `.cmti` files.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = windrow::bytecode::typed::read_typed(bytes);
});
