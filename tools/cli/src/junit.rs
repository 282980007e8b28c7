//! JUnit XML, which CI systems show as test results.

use quick_xml::{
    Writer,
    events::{BytesDecl, BytesText, Event},
};

use crate::terminal::plain;

pub struct Case {
    pub name: String,
    /// A file and a line.
    pub place: Option<(String, usize)>,
    pub failure: Option<Failure>,
}

pub struct Failure {
    pub kind: String,
    pub message: String,
    pub advice: String,
}

/// XML has no way to write most control characters, so text goes through [`plain`].
pub fn suite(name: &str, cases: &[Case], notes: &[String]) -> anyhow::Result<String> {
    let tests = cases.len().to_string();
    let failures = cases.iter().filter(|case| case.failure.is_some()).count().to_string();
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let suite = writer.create_element("testsuite").with_attributes([
        ("name", name),
        ("tests", &tests),
        ("failures", &failures),
    ]);
    suite.write_inner_content(|writer| {
        cases.iter().try_for_each(|case| write_case(writer, name, case))?;
        let notes: Vec<_> = notes.iter().map(|note| plain(note)).collect();
        writer.create_element("system-out").write_text_content(BytesText::new(&notes.join("\n"))).map(drop)
    })?;
    Ok(String::from_utf8(writer.into_inner())?)
}

fn write_case(writer: &mut Writer<Vec<u8>>, suite: &str, case: &Case) -> std::io::Result<()> {
    let mut element =
        writer.create_element("testcase").with_attributes([("classname", suite), ("name", &plain(&case.name))]);
    if let Some((file, line)) = &case.place {
        element = element.with_attributes([("file", plain(file).as_str()), ("line", &line.to_string())]);
    }
    let Some(Failure { kind, message, advice }) = &case.failure else { return element.write_empty().map(drop) };
    element.write_inner_content(|writer| {
        let message = plain(message);
        let failure =
            writer.create_element("failure").with_attributes([("type", kind.as_str()), ("message", &message)]);
        let advice: Vec<_> = advice.lines().map(plain).collect();
        failure.write_text_content(BytesText::new(&format!("{message}\n{}", advice.join("\n")))).map(drop)
    })?;
    Ok(())
}
