//! Text from other people: decoded from their files, and made safe to print.

use std::borrow::Cow;

/// Replaces whatever could break a line, steer a terminal or reorder what follows, and cuts the
/// text to `most` characters.
pub fn plain(text: &str, most: usize) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .take(most)
        .map(|c| if steers(c) { char::REPLACEMENT_CHARACTER } else { c })
        .collect()
}

/// Decodes UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, as a level's loader does.
///
/// It suits formats whose syntax is ASCII: a name in a legacy encoding turns into replacement
/// characters, and the syntax around it survives.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    // With no mark, the zeros around a first character in ASCII give the width and the order.
    let wide = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [1..=0x7f, 0, 0, 0, ..] => utf32(bytes, u32::from_le_bytes),
        [0, 0, 0xfe, 0xff, ..] | [0, 0, 0, 1..=0x7f, ..] => utf32(bytes, u32::from_be_bytes),
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => return String::from_utf8_lossy(rest),
    };
    Cow::Owned(wide.trim_start_matches('\u{feff}').to_owned())
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit))
        .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect()
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> String {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    units.map(|unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

/// Bytes as lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn control_characters_are_replaced_and_other_scripts_kept() {
    assert_eq!(plain("é名\n\x1b[2J\u{202E}❤ and more", 9), "é名��[2J�❤");
}
