//! Secrets are masked, and text that only mentions them is not.

mod labelled;

use agent_events::mask::SecretClassification::{Confirmed, Suspected};
use agent_events::mask::{MASK, find_secrets, mask, mask_after, mask_under};
use labelled::{LABELLED_SETS, Split, evaluate_split, expand_case};

/// Stands in for the random part of a credential.
const RANDOM: &str = "Zq3xT8kLm2Vb7NcR5yHd9WfJ4sAe6PuG1oXi";

#[track_caller]
fn assert_masked(texts: &[&str], secret: &str) {
    let leaks: Vec<_> = texts.iter().filter(|text| mask(text).contains(secret)).collect();
    assert!(leaks.is_empty(), "{secret} is not masked in {leaks:#?}");
}

#[track_caller]
fn assert_unchanged(texts: &[&str]) {
    let changed: Vec<_> = texts.iter().filter(|text| mask(text) != **text).collect();
    assert!(changed.is_empty(), "expected no mask in {changed:#?}");
}

#[test]
fn masks_secrets_in_many_syntaxes() {
    let templates = [
        "ghp_%",
        "github_pat_11%_%",
        "glpat-%",
        "sk-%",
        "sk-proj-%",
        "sk-ant-api03-%",
        "sk_live_%",
        "xoxb-1234567890-%",
        "npm_%",
        "hf_%",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.%",
        "postgres://app:%@db.example.com/app",
        "https://hooks.slack.com/services/T000/B000/%",
        "Authorization: Bearer %",
        "\"Authorization\": \"Basic %==\"",
        "password = \"%\"",
        "const apiKey: string = '%';",
        "let client_secret: &str = \"%\";",
        "{\"access_token\": \"%\"}",
        "config['SECRET_KEY'] = '%'",
        "  db_password: %",
        "export AWS_SECRET_ACCESS_KEY=%",
        "Server=db;Password=%;Encrypt=true",
        "https://example.com/feed?token=%&page=2",
        "数据库密码：%",
        "测试库密码是 %，别外传",
        "**Password**: %",
        "**API key:** %",
        "- **密码**：`%`",
        "| password | % |",
        "SECRET_KEY_BASE=%",
        "API_KEY_PROD = \"%\"",
        "define('DB_PASSWORD', '%');",
        "<password>%</password>",
        "ENV DB_PASSWORD %",
        "os.getenv(\"API_KEY\", \"%\")",
        "POSTGRES_PASSWORD: ${PGPASS:-%}",
        "password = `%`",
        "password = \"$up3r%\"",
        "pass: '%',",
        "Uid=me;Pwd=%;",
        "DB_PASSWORD=ab&c;%",
        "password: correct % battery",
        "aws_secret_access_key = ab/CD%",
        "SECRET_ACCESS_KEY=/bCD%",
        "DB_PASSWORD=ab(%",
        "password\t= \"%\"",
        "DB_PASSWORD ?= %",
        "password = b\"%\"",
        "API_KEY_2=%",
        "clientSecretValue = '%'",
        "OPENAI_KEY=%",
        r#"{\"password\":\"%\"}"#,
        "const apiKey =\n  \"%\";",
        "password: >-\n  %",
        "- name: DB_PASSWORD\n  value: %",
        "redis://me:a#b/%@cache",
        "root:%@tcp(db:3306)/app",
        "<add key=\"ApiKey\" value=\"%\"/>",
        "#define WIFI_PASSWORD \"%\"",
        "create user app identified by '%';",
        "source.setPassword(\"%\");",
        "whsec_%",
        "ya29.%",
        "password: ab;%",
        "password: x1(%",
        "User/password: admin / %",
        "账号密码：admin/%，别外传",
        "password: a$$%",
        "password = Xk9,%",
        "  token: Ab&%(1) # staging",
        "数据库密码：Xk&%，别外传",
        "| password   | %   |",
        "| `DB_PASSWORD` | `%` |",
        "|密码|%|",
        "| Host | Password |\n|---|---|\n| a | none |\n| b | `%` |",
        "Password:\n%",
        "**Password:**\r\n\r\n`%`",
        "password:\n    %",
        "数据库密码：\n\"%\"",
        "API key:\n```text\n%\n```",
        "## Password\n\n%",
        "secret: |\n  %\n  %",
        "Password (prod): %",
        "密码（生产）：%",
        "秘钥：%",
        "令牌：%",
        "账号 admin 密码 %",
        "DB_PW=%",
        "requirepass %",
        "aws configure set aws_secret_access_key %",
        "gh secret set DB_PASSWORD --body %",
        "echo % | docker login -u me --password-stdin",
        "curl https://example.com \\\n  -s \\\n  -u admin:%",
        "mysql -u root \\\n  -p%",
        "mysql -u root -p %",
        "sshpass -p % ssh host",
        "tool --token %",
        "Cookie: sessionid=%",
        "curl -u admin:% https://example.com",
        "mysql -u root -p%",
        "docker login -u me -p %",
        "-----BEGIN RSA PRIVATE KEY-----\n%\n-----END RSA PRIVATE KEY-----",
        "\"-----BEGIN PRIVATE KEY-----\\n%",
    ];
    let texts = templates.map(|template| template.replace('%', RANDOM));
    assert_masked(&texts.each_ref().map(String::as_str), &RANDOM[8..24]);
}

#[test]
fn masks_low_entropy_passwords() {
    let lines = [
        "password: swordfish",
        "password: 2027swordfish",
        "密码是：swordfish",
        "the password is \"sword fish\"",
        "password: Sword.fish2024",
        "Uid=me;Pwd=swordfish;",
        "password: sword fish staple",
        "password: sword fish, user: bob",
        "password: fishing for staging",
        "密码：fishing",
        "mysql -uroot -p fish123",
        "| password | Zq7xV9\\|kLm2fish4Rt8 |",
        "password: swordfish for the staging box",
        "password: P@ssw0rd(fish)",
        "| password | Swordfish2027! |",
        "DB_PASSWORD_PROD=Swordfish2027",
        "DB_PASSWORD=swordfish",
        "password = 'sword fish'",
        "pwd_file = x; passwd=swordfish",
    ];
    assert_masked(&lines, "fish");
}

#[test]
fn preserves_ordinary_code() {
    let lines = [
        "password = form.password",
        "const token = lexer.next();",
        "password: string;",
        "pub secret: Option<String>,",
        "secret: Array<u8,32>",
        "NETFL_PW = 0x0004",
        "password = user1&.password",
        "key: Ed25519PrivateKey|Ed25519PublicKey",
        "token = NEXT.fetch_add(2, Relaxed)",
        "password (bool): Enable password entry.",
        "typedef struct Fts3PhraseToken Fts3PhraseToken;",
        "password: sha256(salt1)",
        "token = tokens[index+1]",
        "login(user, password=password)",
        "    api_key=api_key,",
        "if token == \"identifier\" {",
        "token = \"identifier\"",
        "max_token = 4096",
        "secret_name = \"database\"",
        "PASSWORD_MIN_LENGTH=8",
        "fields = [\"password\", \"email\"]",
        "PWD=/home/app",
        "CACHE_KEY = \"user_profile_v2_settings\"",
        "tokenType = \"identifier\"",
        "http://localhost:3000/@vite/client",
        "password:\n  minLength: 12",
        "- name: DB_PASSWORD\n  valueFrom:",
        "the password must have 12 characters",
        "API_KEY = os.environ[\"API_KEY\"]",
        "PASSWORD=${DB_PASSWORD}",
        "password: \"{{ vault_password }}\"",
        "// the Bearer scheme needs a token",
        "echo vm2.swappiness10 | sudo tee -a limits",
        "https://example.com/html/rfc6749#appendix-B",
        "int set_secret_key(void);\nDEPRECATED_IN_3_0",
        "mkdir -p build && ssh -p 2222 host",
        "if line.starts_with(\"-----BEGIN PRIVATE KEY-----\") { parse_pkcs8(line) }",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b by someone@example.com at 10.0.0.1",
    ];
    assert_unchanged(&lines);
}

#[test]
fn preserves_prose_about_passwords() {
    assert_unchanged(&[
        "密码：至少十二位，必须包含数字。",
        "密码是必填项",
        "| password | varchar255 |",
        "API key: kept in the vault",
        "Password: stored in 1Password under \"Staging DB\", ask Li",
        "- password: must be at least 12 characters",
        "- token: 15min lifetime, refresh via /auth/refresh",
        "- api_key: required for all /v2 routes",
        "secret: rotated on the first of each month",
        "Start mysql with docker run -p 3307:3306 mysql:8",
        "mysql -u root -p mydb < dump.sql",
        "Use the --token flag to pass it",
        "- `password`: `string`, required",
        "| `password` | `varchar(255)` |",
        "`JWT_SECRET` = `openssl rand -hex 32`",
        "`password` 是 `bcrypt` 哈希",
        "访问令牌: RS256 签名",
        "Commit that fixed the token:\n3f786850e387550fdab836ed7e6dc881de23001b",
        "Reset password ProjX-1234 is the ticket",
        "| Secret |\n|---|\n| prod-payments-stripe-webhook-v2 |",
        "/auth/password: src/auth/password.ts",
        "## Password policy\n\nArgon2idSince2024",
        "| Commit | Password |\n|---|---|\n| 3f786850e387550fdab836ed7e6dc881de23001b | unchanged |",
    ]);
    assert_eq!(
        mask("password: hunter22 for the old box"),
        format!("password: {MASK} for the old box")
    );
    assert_eq!(mask("密码：hunter22 每月更换"), format!("密码：{MASK} 每月更换"));
}

#[test]
fn masks_secret_at_end_of_long_line() {
    for (unit, end) in [("token=", " "), ("token::", "( "), ("curl mysql --token abc123 ", "")] {
        let masked = mask(&format!("{}{end}password: {RANDOM}", unit.repeat(5_000)));
        assert!(masked.ends_with(MASK), "{unit}");
    }
}

#[test]
fn stays_within_error_rate_limits_on_labelled_sets() {
    for set in &LABELLED_SETS {
        for split in [Split::Tuning, Split::HeldOut] {
            let evaluation = evaluate_split(set, split);
            let name = format!("{} set, {split:?}", set.name);
            assert!(evaluation.leaked.len() * 10 <= evaluation.secret_count, "{name}");
            assert!(evaluation.overmasked.len() * 10 <= evaluation.secret_count, "{name}");
            assert_eq!(evaluation.damaged.len(), 0, "{name}");
            assert!(evaluation.suspected.len() * 10 <= evaluation.ordinary_count, "{name}");
        }
    }
}

#[test]
fn reports_range_and_classification_of_value_only() {
    let cases = [
        ("Set `DB_PASSWORD=«‹a32›»`, then restart.", Confirmed),
        ("use «ghp_‹a36›».", Confirmed),
        ("https://discord.com/api/webhooks/‹d18›/«‹a68›»?wait=true", Confirmed),
        ("postgres://app:«‹a24›»@db/app", Confirmed),
        ("Server=db;Password=«‹a24›»;Encrypt=true", Confirmed),
        ("client-key-data: «‹b2000›==» # staging", Confirmed),
        ("a\r⏎密钥：«‹h32›»，每月更换\r⏎", Confirmed),
        ("«-----BEGIN PRIVATE KEY-----⏎‹b64›⏎‹b64›»⏎⏎Deployed in commit ‹h40›.", Confirmed),
        ("The staging password is «Summer2027!»", Suspected),
        ("账号 admin 密码 «admin123»", Suspected),
        ("Passwort: «plum-otter-91»", Suspected),
        ("Fixed the password bug: «‹h40›»", Suspected),
        ("name,password⏎amy,«sunshine»", Suspected),
        ("The password fix is «‹h40›»", Suspected),
        ("id;secret⏎7;«‹h40›»", Confirmed),
        ("try «‹a32›» instead", Suspected),
    ];
    for (case, expected) in cases {
        let (text, ranges) = expand_case(case);
        let findings = find_secrets("", &text);
        let actual: Vec<_> = findings.into_iter().map(|f| (f.range, f.classification)).collect();
        assert_eq!(actual, [(ranges[0].clone(), expected)], "{text}");
    }
}

#[track_caller]
fn assert_only_secrets_masked(cases: &[&str]) {
    let is_incorrect = |case: &&&str| {
        let (text, ranges) = expand_case(case);
        !find_secrets("", &text).into_iter().map(|finding| finding.range).eq(ranges)
    };
    let failures: Vec<_> = cases.iter().filter(is_incorrect).collect();
    assert!(failures.is_empty(), "expected exactly the marked ranges in {failures:#?}");
}

#[test]
fn masks_password_columns_of_tables() {
    for value in ["Tr0ub4dor-x9Kq", "admin123", "k8s9d7f6g5h4", "my.pass.word1"] {
        assert_only_secrets_masked(&[
            &format!("| user | password |⏎|---|---|⏎| amy2027 | «{value}» |"),
            &format!("name,password⏎amy2027,«{value}»"),
            &format!("FULL NAME   PASSWORD   HOST⏎Amy Li      «{value}»  db-prod-01"),
            &format!("  账号    密码⏎  amy    «{value}»⏎  bob    «{value}»"),
        ]);
    }
}

#[test]
fn masks_passwords_that_resemble_code() {
    assert_only_secrets_masked(&[
        "password: «my.pass.word1»",
        "password = \"«my.pass.word»\"",
        "password = '«blue_whale»'",
        "ROOT_PASSWORD=«k8(Tq;2]vB»",
        "DB_PASSWORD=«$ecret9Kq2x»",
    ]);
    assert_unchanged(&[
        "password = form.password1",
        "password: \"db_password\"",
        "password: db2.txt",
    ]);
}

#[test]
fn masks_password_after_user_name() {
    assert_only_secrets_masked(&[
        "login admin «Passw0rd123»",
        "用户名 amy «Summer2027!»",
        "NAS: backup/«Summer2027!»",
        "The password, for now, is «Summer2027!»",
        "account: amy@example.com / «Summer2027!»",
        "auth=('admin', '«Tr0ub4dor-x9Kq»')",
        "smtp.login('me@example.com', '«Tr0ub4dor-x9Kq»')",
    ]);
    assert_unchanged(&["login failed on Win10Pro", "user: Amy2027x", "login page v2"]);
}

#[test]
fn masks_random_values_after_weak_labels() {
    assert_only_secrets_masked(&[
        "Cookie: theme=dark; _shop=«‹h32›»; lang=en; remember=«‹l40›»",
        "const key = process.env.API_KEY || \"«‹h32›»\";",
        "const key = process.env.API_KEY ?? \"«‹h32›»\";",
        "Authorization: «‹a32›»",
        "{\"Authorization\": \"«‹h32›»\"}",
        "https://example.com/a?key=«‹a32›»&page=2&sig=«‹a32›»",
        "PresharedKey = «‹b43›=»",
        "Ocp-Apim-Subscription-Key: «‹h32›»",
        "jwt.sign(payload, '«‹h32›»')",
        "my API key is «‹a32›»",
        "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=«‹uuid›»",
        "https://open.feishu.cn/open-apis/bot/v2/hook/«‹uuid›»",
    ]);
}

#[test]
fn masks_passwords_in_commands_and_directives() {
    for template in [
        "storePassword \"%\"",
        "requirepass %",
        "psk=\"%\"",
        "mongosh -u app -p %",
        "az login -u app -p %",
        "sqlcmd -S db -P %",
        "twine upload -p % dist/*",
        "keytool -list -storepass %",
        "echo % | sudo -S reboot",
        "echo 'amy:%' | sudo chpasswd",
    ] {
        assert_only_secrets_masked(&[&template.replace('%', "«Tr0ub4dor-x9Kq»")]);
    }
}

#[test]
fn does_not_confirm_hashes_or_resource_names() {
    let (text, _) = expand_case("password: $2b$12$‹a53›");
    assert_eq!(find_secrets("", &text)[0].classification, Suspected);
    assert_unchanged(&[
        "\"AWS::AppSync::ApiKey\": \"3d104ea0be48564b\",",
        "arn:aws:secretsmanager:us-west-2:123456789012:secret:MyTestSecret-a1b2c3",
        "token 是 base64url 编码的",
    ]);
}

#[test]
fn preserves_surrounding_text_when_each_mask_exposes_another_value() {
    // `cache` cancels the label after it, until it is masked as the end of a value.
    let chain = "Summer2027!cache secret=".repeat(50);
    let masked = mask(&format!("first line\npassword={chain}\nlast line"));
    assert!(masked.starts_with("first line\npassword=[masked]"), "{masked}");
    assert!(masked.ends_with("\nlast line"), "{masked}");
}

#[test]
fn preserves_terms_names_and_variables_after_labels() {
    assert_unchanged(&[
        "PASS: 12/12 tests",
        "const ERROR_NULL_PASSWORD: WIN32_ERROR = 1304;",
        "Token: \"#d8dee9\",",
        "44OX44Ot44OV44Kj44O844Or 51234",
        "https://example.com/acme/hooks/blob/3f786850e387550fdab836ed7e6dc881de23001b/a.md",
        "secret: process.env.JWT_SECRET!,",
        "Design token: color-blue-500",
        "密码为 argon2id 哈希",
        "密钥是 AES-256-GCM 算法生成",
        "token为 UUIDv4",
        "Run mysql after `mkdir -p data/v2`",
        "mysql -p mydb2",
        "curl -u $USER:$TOKEN",
        "secretName: tls-cert-2024",
        "docker build --secret id=npmrc,src=.npmrc .",
        "token: Token::Ident2,",
        "\"forgotPassword\": \"Forgot your password?\"",
        "errors.password = \"Password is too short\"",
        "PASSWORD_REGEX = \"^[a-z]{8,}$\"",
    ]);
}

#[test]
fn uses_context_from_preceding_lines() {
    let long_table = format!("user,password\r\n{}", "amy,none\r\n".repeat(3_000));
    for (before, line, expected) in [
        ("Password:\n\n", "Summer2027!", "[masked]"),
        ("| 账号 | 密码 |\n|---|---|\n", "| amy | admin123 |", "| amy | [masked] |"),
        (&long_table, "bob,swordfish", "bob,[masked]"),
        ("mysql -h db \\\n", "  -pswordfish", "  -p[masked]"),
    ] {
        assert_eq!(mask(line), line);
        assert_eq!(mask_after(before, line), expected);
        assert_eq!(mask_under(before, line), expected);
    }
}

#[test]
fn masks_a_short_value_in_a_lowercase_assignment() {
    assert_masked(&["# token=hunter2222", "?token=hunter2222&page=2"], "hunter2222");
    assert_unchanged(&["lexer.token=next_token", "parse(token=token2, strict=True)"]);
}

#[test]
fn distinguishes_random_letters_from_placeholder_in_url() {
    assert_masked(&["redis://:KDNLUhVsHusGCw@cache:6379/0"], "KDNLUhVsHusGCw");
    assert_unchanged(&["postgres://user:<password>@host:5432/db"]);
}
