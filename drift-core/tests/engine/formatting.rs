//! Classification as FORMATTED, which requires unchanged semantics.

use crate::fixture::{
    TestFixture, assert_contains, assert_not_contains, get_notice_body, wait_for_clock_tick,
};
use std::process::Command;

fn get_notice_for_change(name: &str, old: &str, new: &str) -> String {
    let fixture = TestFixture::new(&[]);
    fixture.run_write_tool(name, old);
    fixture.write_file(name, new);
    fixture.send_step()
}

#[test]
fn diffs_semantic_changes() {
    let cases = [
        ("a.js", "if (a < b) x();", "if (a >= b) x();"),
        ("a.js", "return ok;", "return !ok;"),
        ("a.js", "n = 1;", "n = -1;"),
        ("a.js", "run();", "// run();"),
        ("a.js", "// note\nrun();", "// note run();"),
        ("a.js", "s = 'a b';", "s = 'a  b';"),
        ("a.js", "s = `a\n  b`;", "s = `a\n    b`;"),
        ("a.js", "s = `${a} ${b}`;", "s = `${a}${b}`;"),
        ("a.js", "r = /a, b/;", "r = /a,b/;"),
        ("a.js", "if (x) /a, b/.test(s);", "if (x) /a,b/.test(s);"),
        ("a.js", "function f() { return x; }", "function f() { return\nx; }"),
        ("a.js", "a\n++b", "a++\nb"),
        ("a.js", "x = a - -b;", "x = a --b;"),
        ("a.js", "x = [a,];", "x = [a,,];"),
        ("a.js", "x = (a + b) * c;", "x = a + b * c;"),
        ("a.js", "f = () => ({a});", "f = () => {a};"),
        ("a.jsx", "x = <p>a, b</p>;", "x = <p>a,b</p>;"),
        ("a.jsx", "x = <p><b>a</b> <i>b</i></p>;", "x = <p><b>a</b>\n<i>b</i></p>;"),
        ("a.rs", "let t = (a);", "let t = (a,);"),
        ("a.rs", "x = y > (a);", "x = y > (a,);"),
        ("a.rs", "let s = r#\"a\" , \"b\"#;", "let s = r#\"a\", \"b\"#;"),
        ("a.rs", "let c = ' ';", "let c = '';"),
        ("a.rs", "f(|| { g() });", "f(|| { g(); });"),
        ("a.rs", "x = a && b;", "x = a & &b;"),
        ("a.py", "if a:\n    b()\n    c()\n", "if a:\n    b()\nc()\n"),
        ("a.py", "if a:\n  b()\n", "if a:\n    b()\n"),
        ("a.py", "x = d[a]\n", "x = d[a,]\n"),
        ("a.py", "s = '''a\n b'''\n", "s = '''a\n  b'''\n"),
        ("a.yml", "a:\n  b: 1\n  c: 2\n", "a:\n  b: 1\nc: 2\n"),
        ("Makefile", "all:\n\tcc a.c\n", "all:\n    cc a.c\n"),
        ("a.c", "#define F(x) x\n", "#define F (x) x\n"),
        ("a.css", "a .b { color: red }", "a.b { color: red }"),
        ("a.json", "[1, 2]", "[1, 2,]"),
        ("a.go", "return\nf()", "return f()"),
        ("a.py", "with m as (a,):\n  f()", "with m as (a):\n  f()"),
        ("a.py", "yield from (a,)", "yield from (a)"),
        ("a.py", "del (a,)\nraise (b,)", "del (a,)\nraise (b)"),
        ("a.py", "x = (lambda a, b: c,)", "x = (lambda a, b: c)"),
        ("a.py", "x = {1: 2}[a,]", "x = {1: 2}[a]"),
        ("a.py", "x = default[a,] + match[a]", "x = default[a] + match[a]"),
        ("a.py", "match (a,):\n case b: f()", "match (a):\n case b: f()"),
        ("a.py", "x = a \\\n  + b", "x = a \\ \n  + b"),
        ("a.py", "#!/bin/python\nf()", "\n#!/bin/python\nf()"),
        ("a.py", "f(a,  # noqa\n  b)", "f(a,\n  # noqa\n  b)"),
        ("a.ts", "// @ts-ignore\nf(a, b);", "// @ts-ignore\nf(\n  a,\n  b\n);"),
        ("a.py", "x = 1e+5", "x = 1e + 5"),
        ("a.rs", "type A<'a> = &'a (T,);", "type A<'a> = &'a (T);"),
        ("a.rs", "type A = *const (T,);", "type A = *const (T);"),
        ("a.rs", "struct A(pub(crate) (T,));", "struct A(pub(crate) (T));"),
        ("a.rs", "type A = (Map<K, V>,);", "type A = (Map<K, V>);"),
        ("a.rs", "let f = (|a, b| c,);", "let f = (|a, b| c);"),
        ("a.rs", "macro_rules! m { ($($a:tt,)*) => {} }", "macro_rules! m { ($($a:tt)*) => {} }"),
        ("a.rs", "count!(a, b,);", "count!(a, b);"),
        ("a.rs", "f(a | { b || c });", "f(a | b || c);"),
        ("a.rs", "f(|| { if a { b } else { c } *d });", "f(|| if a { b } else { c } *d);"),
        ("a.rs", "/* /* */ \" */ f(\"a , b\"); // \"", "/* /* */ \" */ f(\"a, b\"); // \""),
        ("a.js", "throw /a, b/;", "throw /a,b/;"),
        ("a.js", "if (a) {} /a, b/.test(s);", "if (a) {} /a,b/.test(s);"),
        ("a.js", "r = /a/g;", "r = /a/ g;"),
        ("a.js", "x = a.default\nf()", "x = a.default f()"),
        ("a.js", "x = {}\nf()", "x = {} f()"),
        ("a.js", "x = a[b];", "x = a[b,];"),
        ("a.js", "x = (a);", "x = (a,);"),
        ("a.ts", "a\n!(b)", "a!\n(b)"),
        ("a.ts", "interface A { b: C\n[d]\n}", "interface A { b: C[d]\n}"),
        ("a.c", "// a \\\nf();\ng();", "// a \\\n\nf();\ng();"),
        ("a.c", "#define S(x) #x\nS(a+b);", "#define S(x) #x\nS(a + b);"),
        ("a.c", "f();\n#if A\n#endif", "f(); #if A\n#endif"),
        ("a.cpp", "s = u8R\"(\" a , b \")\";", "s = u8R\"(\" a, b \")\";"),
        ("a.cs", "s = \"\"\"\" \"\"\" , \"\"\" \"\"\"\";", "s = \"\"\"\" \"\"\", \"\"\" \"\"\"\";"),
        ("a.go", "f(\n\ta,\n)", "f(\n\ta\n)"),
        ("a.go", "// int a;\nimport \"C\"", "// int a;\n\nimport \"C\""),
        ("a.kt", "return@a f()", "return @a f()"),
        ("a.css", ".a/**/ .b {}", ".a/**/.b {}"),
        ("a.css", ".a\\: b {}", ".a\\:b {}"),
        ("a.css", ".\\31  a {}", ".\\31 a {}"),
        ("a.scss", "#{$a} b {}", "#{$a}b {}"),
        ("a.scss", "a { b:c { d: e } }", "a { b: c { d: e } }"),
        ("a.md", "a\n\nb\n", "a\nb\n"),
        ("a.sh", "a=b\n", "a = b\n"),
    ];
    for (name, old, new) in cases {
        let notice = get_notice_for_change(name, old, new);
        assert!(
            notice.contains("\n@@ ") && !notice.contains("FORMATTED"),
            "{old:?} -> {new:?}\n{notice}"
        );
    }
}

#[test]
fn reports_wrapping_indentation_and_line_endings_as_formatted() {
    let cases = [
        ("a.ts", "call(first, {a: 1});\n", "call(\n  first,\n  { a: 1 },\n);\n"),
        ("a.ts", "type T = 'a' | 'b';\n", "type T =\n  | 'a'\n  | 'b';\n"),
        (
            "a.js",
            "function f() { return a && b; }\n",
            "function f() {\n  return (\n    a &&\n    b\n  );\n}\n",
        ),
        ("a.js", "if (a) b(); else c();\n", "if (a)\n  b();\nelse\n  c();\n"),
        (
            "a.tsx",
            "x = <p id='a'>it's <b>so</b></p>;\n",
            "x = (\n  <p id='a'>\n    it's{' '}\n    <b>so</b>\n  </p>\n);\n",
        ),
        ("a.py", "f(a)\nx = [1, 2]\n", "f(\n    a,\n)\n\nx = [\n    1,\n    2,\n]\n"),
        ("a.json", "{\"a\":[1,2]}", "{\n  \"a\": [1, 2]\n}\n"),
        ("a.css", "a,b{color:red}", "a,\nb {\n  color: red;\n}\n"),
        ("a.java", "class A { /* a\n b */ int x; }", "class A {\n  /* a\n     b */\n  int x;\n}"),
        ("a.go", "func f() {\ng(a, b)\n}\n", "func f() {\n\tg(\n\t\ta,\n\t\tb,\n\t)\n}\n"),
        (
            "a.py",
            "from a import (b)\nx = (1, 2)\n",
            "from a import (\n  b,\n)\nx = (\n  1,\n  2,\n)\n",
        ),
        ("a.rs", "f(vec![a], |x| g(x));", "f(\n  vec![a,],\n  |x| { g(x) },\n);"),
        ("a.js", "a.b().catch(c);\n", "a\n  .b()\n  .catch(\n    c,\n  );\n"),
        ("a.yml", "a:\n  b: 1\n", "a:\r\n  b: 1\r\n"),
        ("a.txt", "a\n", "\u{feff}a\n"),
    ];
    for (name, old, new) in cases {
        let notice = get_notice_body(&get_notice_for_change(name, old, new));
        assert!(
            notice.starts_with(&format!("FORMATTED {name} (")) && notice.lines().count() == 1,
            "{old:?}\n{notice}"
        );
    }
}

#[test]
fn reports_line_endings_and_encodings_that_break_a_file_as_modified() {
    let cases = [
        ("a.sh", "ls\n", b"ls\r\n".to_vec()),
        ("run", "#!/bin/sh\n", b"\xef\xbb\xbf#!/bin/sh\n".to_vec()),
        ("a.json", "{}\n", b"\xef\xbb\xbf{}\n".to_vec()),
        ("a.py", "print(1)\n", crate::fixture::encode_utf16_with_bom("print(1)\n")),
    ];
    for (name, old, new) in cases {
        let fixture = TestFixture::with_read_files(&[(name, old)]);
        fixture.write_file(name, new);
        assert_contains!(
            fixture.send_step(),
            &format!("MODIFIED {name} (line endings or encoding")
        );
    }
}

#[test]
fn reports_rustfmt_output_as_formatted() {
    let source = r#"
fn longest<'a, T: Clone + Default>(first: &'a str, second: &'a str, extra: Vec<Option<T>>) -> &'a str where T: Send {
    let total = first.chars().filter(|letter| letter.is_alphabetic() && *letter != 'x' && *letter != '"').count();
    match total.checked_sub(second.len()) { Some(0) => format_the_answer(first, second, "equal , really"), Some(_) => first, None => second }
}
struct Pair { left: std::collections::HashMap<String, Vec<Option<String>>>, right: (u8,) }
"#;
    let fixture = TestFixture::new(&[]);
    fixture.run_write_tool("a.rs", source);
    for width in [100, 60, 40, 140] {
        let previous_source = fixture.read_file("a.rs");
        let config = format!("max_width={width}");
        assert!(
            Command::new("rustfmt")
                .args(["--config", &config])
                .arg(fixture.resolve_path("a.rs"))
                .status()
                .unwrap()
                .success()
        );
        assert_ne!(fixture.read_file("a.rs"), previous_source);
        assert_contains!(fixture.send_default_prompt(), "\nFORMATTED a.rs (layout only");
    }
}

#[test]
fn summarizes_delayed_formatting_of_many_files_in_one_line() {
    let fixture = TestFixture::new(&[]);
    fixture.write_global_config("attribution: {formatterWindowMs: 0}");
    for index in 0..3 {
        fixture.run_write_tool(&format!("{index}.js"), "f(a,b);\n");
    }
    wait_for_clock_tick();
    for index in 0..3 {
        fixture.write_file(&format!("{index}.js"), "f(a, b);\n");
    }
    assert_eq!(get_notice_body(&fixture.send_step()), "FORMATTED 2.js, 1.js, 0.js (layout only)");
    fixture.write_file("0.js", "f(a, c);\n");
    assert_contains!(fixture.send_step(), "-f(a, b);\n+f(a, c);");
}

#[test]
fn omits_formatting_when_formatter_silent_is_set() {
    let fixture = TestFixture::new(&[]);
    fixture.write_global_config("attribution: {formatterSilent: true}");
    fixture.run_write_tool("a.js", "f(a,b);\n");
    fixture.write_file("a.js", "f(a, b);\n");
    assert_eq!(fixture.send_step(), "");
    fixture.write_file("a.js", "f(a, c);\n");
    assert_not_contains!(fixture.send_step(), "f(a,b)");
}
