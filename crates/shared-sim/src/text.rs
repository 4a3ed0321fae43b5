//! Text from other people, made safe to print.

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

/// Bytes as lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn control_characters_are_replaced_and_other_scripts_kept() {
    assert_eq!(plain("é名\n\x1b[2J\u{202E}❤ and more", 9), "é名��[2J�❤");
}
