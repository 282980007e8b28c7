use super::*;

fn find_all<'t>(pattern: &str, text: &'t str) -> Vec<&'t str> {
    Regex::shared(pattern).unwrap().find_within(text, usize::MAX, &mut { u64::MAX }).unwrap()
}

#[test]
fn patterns_mean_what_they_mean_to_go() {
    for (pattern, taken, refused) in [
        (r"^\d+$", "12", "١٢"),
        (r"^[\w-.]{1,253}$", "a-b.c", "é"),
        (r"^[[a&&~]+$", "[a&~", "b"),
        (r"^[]a]$", "]", "b"),
        (r"^\$\{a}{b}x{01}$", "${a}{b}x{01}", "$ab"),
        (r"^\Qa.b\E\p{Lu}[[:digit:]]\<$", "a.bÉ1<", "axbÉ1<"),
        (r"^a$", "a", "a\n"),
        (r"(?m)^a$", "b\na\n", "ba"),
        (r"^(?i:k[^s])k$", "\u{212a}tk", "k\u{17f}k"),
        (r"(?i)^\W$", "é", "\u{212a}"),
        (r"\bé", "aé", " é"),
        (r"^\s\101\x{1F600}\P{^greek}$", "\tA😀α", "\x0bA😀α"),
        // U+1C89 became a letter in Unicode 16.
        (r"^\pL$", "ß", "\u{1c89}"),
    ] {
        let regex = Regex::shared(pattern).unwrap();
        assert!(regex.is_match(taken) && !regex.is_match(refused), "{pattern}");
    }
}

#[test]
fn a_search_prefers_what_go_prefers() {
    assert_eq!(find_all("a|ab", "abab"), ["a", "a"]);
    assert_eq!(find_all("a+?|b{1,2}", "aabbb"), ["a", "a", "bb", "b"]);
    assert_eq!(find_all("(?U)a+", "aa"), ["a", "a"]);
    assert_eq!(find_all("a*", "éaé"), ["", "a", ""]);
    assert_eq!(find_all("(|a)*", "aa"), ["", "", ""]);
}

#[test]
fn faults_have_go_s_words() {
    for (pattern, why) in [
        ("(a", "missing closing ): `(a`"),
        ("a)", "unexpected ): `a)`"),
        ("x[a", "missing closing ]: `[a`"),
        ("[b-a]", "invalid character class range: `b-a`"),
        ("[[:wide:]]", "invalid character class range: `[:wide:]`"),
        (r"\p{Latn}", r"invalid character class range: `\p{Latn}`"),
        (r"(a)\1", r"invalid escape sequence: `\1`"),
        (r"[\u0020]", r"invalid escape sequence: `\u`"),
        ("a\\", "trailing backslash at end of expression: ``"),
        ("(?=a)", "invalid or unsupported Perl syntax: `(?=`"),
        ("(?<!a)", "invalid named capture: `(?<!a)`"),
        ("a++", "invalid nested repetition operator: `++`"),
        ("|*", "missing argument to repetition operator: `*`"),
        ("a{1,1024}", "invalid repeat count: `{1,1024}`"),
        ("(a{1,63}){16}", "invalid repeat count: `{16}`"),
    ] {
        assert_eq!(Regex::shared(pattern).unwrap_err(), format!("error parsing regexp: {why}"));
    }
    assert!(Regex::shared(&"a{1000}".repeat(3400)).unwrap_err().contains("expression too large"));
    assert!(Regex::shared(&["(".repeat(1000), ")".repeat(1000)].concat()).unwrap_err().contains("nests too deeply"));
    assert!(Regex::shared(&["(?:".repeat(50_000), ")".repeat(50_000)].concat()).unwrap().is_match(""));
}

#[test]
fn a_pattern_is_shared_while_it_is_held_and_small_even_with_unicode_classes() {
    let text = r"^[\p{L}\p{N}]{1,253}shared$";
    let first = Regex::shared(text).unwrap();
    assert!(Arc::ptr_eq(&first, &Regex::shared(text).unwrap()));
    assert!(first.program.get().is_none(), "nothing is compiled before the first search");
    assert!(first.is_match("éshared") && first.compiled_bytes() < 8 << 10);
    drop(first);
    assert!(!IN_USE.lock().contains_key(text));
}

#[test]
fn no_pattern_panics() {
    let parts: Vec<_> = r"a é ( ) (? (?: P< > i - [ ] ^ $ [: :] \ p x { } 1 0 , * + ? | . Q E L".split(' ').collect();
    let mut rng = fastrand::Rng::with_seed(7);
    let mut valid = 0;
    for _ in 0..20_000 {
        let pattern: String = (0..rng.usize(1..8)).map(|_| parts[rng.usize(..parts.len())]).collect();
        if let Ok(regex) = Regex::shared(&pattern) {
            valid += 1;
            assert_eq!(regex.is_match("aé1\n-"), !find_all(&pattern, "aé1\n-").is_empty(), "{pattern}");
        }
    }
    assert!((2000..18_000).contains(&valid), "both outcomes should be common");
}
