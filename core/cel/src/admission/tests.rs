use serde_json::json;

use super::*;

fn run(expressions: &[&str]) -> Result<bool, String> {
    let conditions: Vec<_> = expressions.iter().map(|expression| MatchCondition::compile(expression)).collect();
    let input = AdmissionInput {
        object: json!({"metadata": {"name": "loud-one", "labels": {"a__dot__b": "c"}}, "spec": {"size": 2, "gone": null}}),
        old_object: Value::Null,
        request: json!({"operation": "CREATE", "dryRun": false, "userInfo": {"username": "ann", "groups": ["dev"]}}),
    };
    all_match(&conditions, &input)
}

#[test]
fn conditions_read_the_objects_the_request_and_the_authorizer() {
    for expression in [
        "object.metadata.name.startsWith('loud') && object.spec.size > 1 && oldObject == null",
        "object.spec.gone == null && object.metadata.labels.a__dot__b == 'c'",
        "!has(oldObject.spec) && !has(object.spec.size.inner)",
        "request.operation == 'CREATE' && 'dev' in request.userInfo.groups && !request.dryRun",
        "!has(request.subResource) && request.?namespace.orValue('') == ''",
        "authorizer.group('apps').resource('deployments').namespace('a').name('b').check('get').allowed()",
        "authorizer.requestResource.check('get').allowed() && !authorizer.path('/').check('get').errored()",
    ] {
        assert_eq!(run(&[expression]), Ok(true), "{expression}");
        assert_eq!(run(&[&format!("!({expression})")]), Ok(false), "{expression}");
    }
}

#[test]
fn a_false_condition_decides_and_otherwise_errors_are_joined() {
    let (absent, empty) = ("object.absent == 1", "request.subResource == ''");
    let absent_error = "expression 'object.absent == 1' resulted in error: no such key: absent";
    let empty_error = "expression 'request.subResource == ''' resulted in error: no such key: subResource";
    assert_eq!(run(&[]), Ok(true));
    assert_eq!(run(&[absent, "1 +* 2", "false"]), Ok(false));
    assert_eq!(run(&[absent, "true", absent]), Err(absent_error.into()));
    assert_eq!(run(&[absent, empty]), Err(format!("[{absent_error}, {empty_error}]")));
    assert_eq!(run(&["1"]), Err("compilation error: must evaluate to bool but got int".into()));
}

#[test]
fn what_kubernetes_does_not_compile_is_named() {
    for (expression, why) in [
        ("object.spec.on", "must evaluate to bool but got dyn"),
        ("request.userInfo.groups", "must evaluate to bool but got list(string)"),
        ("request.uid == ''", "<input>:1:8: undefined field 'uid'"),
        ("object.x.frob()", "<input>:1:14: undeclared reference to 'frob' (in container '')"),
        ("foo(1)", "<input>:1:4: undeclared reference to 'foo' (in container '')"),
        ("params.x == 1", "<input>:1:1: undeclared reference to 'params' (in container '')"),
    ] {
        let condition = MatchCondition::compile(expression);
        assert!(condition.compile_error().is_some_and(|error| error.contains(why)), "{condition:?}");
    }
}

#[test]
fn a_function_that_muster_lacks_compiles_and_fails_by_name() {
    let expression = "isSemver('1.0.0')";
    assert_eq!(MatchCondition::compile(expression).unknown_function(), Some("isSemver"));
    assert!(run(&[expression]).unwrap_err().ends_with("Muster lacks the function isSemver"));
}

#[test]
fn each_condition_and_all_together_have_a_cost_limit() {
    let checks = |count: usize| vec!["authorizer.path('/').check('get').allowed()"; count].join(" && ");
    assert!(run(&[&checks(3)]).unwrap_err().ends_with("operation cancelled: actual cost limit exceeded"));
    let two = checks(2);
    assert_eq!(run(&[&two, &two, &two]), Ok(true));
    assert!(run(&["false", &two, &two, &two, &two]).unwrap_err().contains("running out of cost budget"));
}
