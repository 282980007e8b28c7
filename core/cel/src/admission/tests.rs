use serde_json::json;

use super::*;

fn as_admin() -> Authorizer {
    Authorizer { user: User::admin().into(), ..Authorizer::default() }
}

fn run(expressions: &[&str]) -> Result<bool, String> {
    let conditions: Vec<_> = expressions.iter().map(|expression| MatchCondition::compile(expression)).collect();
    let input = AdmissionInput {
        object: json!({"metadata": {"name": "loud-one", "labels": {"a__dot__b": "c"}}, "spec": {"size": 2, "gone": null}}),
        old_object: Value::Null,
        request: json!({"operation": "CREATE", "dryRun": false, "userInfo": {"username": "ann", "groups": ["dev"]}}),
        authorizer: as_admin(),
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
fn a_stored_condition_runs_though_it_could_not_be_written_today() {
    for expression in ["[2, 1].sort() == [1, 2]", "request.operation != null", "[1, 'a'].size() == 2"] {
        assert!(MatchCondition::compile(expression).compile_error().is_some(), "{expression}");
        assert_eq!(run(&[expression]), Ok(true), "{expression}");
    }
}

#[test]
fn each_condition_and_all_together_have_a_cost_limit() {
    let checks = |count: usize| vec!["authorizer.path('/').check('get').allowed()"; count].join(" && ");
    assert!(run(&[&checks(3)]).unwrap_err().ends_with("operation cancelled: actual cost limit exceeded"));
    let two = checks(2);
    assert_eq!(run(&[&two, &two, &two]), Ok(true));
    assert!(run(&["false", &two, &two, &two, &two]).unwrap_err().contains("running out of cost budget"));
}

/// Runs one expression of a policy that has parameters and some variables.
fn run_in_policy(purpose: Purpose, source: &str) -> Result<PolicyValue, String> {
    let mut scope = PolicyScope::new(true);
    for (name, source) in [("most", "int(params.most)"), ("twice", "variables.most * 2"), ("broken", "object.absent")] {
        assert_eq!(scope.add_variable(name, source), None);
    }
    let admission = AdmissionInput {
        object: json!({"size": 5}),
        old_object: Value::Null,
        request: json!({}),
        authorizer: as_admin(),
    };
    let (params, namespace) = (json!({"most": "3"}), json!({"metadata": {"name": "shop"}}));
    let input = PolicyInput { admission: &admission, params: &params, namespace: &namespace };
    let mut budget = MAX_POLICY_COST;
    scope.run(purpose, &[&scope.compile(purpose, source)], &input, &mut budget)?.remove(0)
}

#[test]
fn a_policy_reads_its_parameters_its_variables_and_the_namespace() {
    assert_eq!(run_in_policy(Purpose::Validation, "object.size < variables.twice"), Ok(PolicyValue::Bool(true)));
    let message = run_in_policy(Purpose::Message, "namespaceObject.metadata.name + string(variables.most)");
    assert_eq!(message, Ok(PolicyValue::Text("shop3".into())));
}

#[test]
fn a_variable_that_fails_matters_only_where_it_is_read() {
    let unread = run_in_policy(Purpose::Validation, "object.size == 5 || variables.broken == 1");
    assert_eq!(unread, Ok(PolicyValue::Bool(true)));
    let error = run_in_policy(Purpose::Validation, "variables.broken == 1").unwrap_err();
    assert!(error.ends_with("composited variable \"broken\" fails to evaluate: no such key: absent"), "{error}");
}

#[test]
fn each_place_in_a_policy_has_its_own_variables_and_result_type() {
    for (purpose, source, why) in [
        (Purpose::MatchCondition, "variables.most == 3", "undeclared reference to 'variables'"),
        (Purpose::Message, "authorizer.path('/').check('get').reason()", "undeclared reference to 'authorizer'"),
        (Purpose::Validation, "variables.least == 3", "undefined field 'least'"),
        (Purpose::Validation, "variables.most", "must evaluate to bool but got int"),
        (Purpose::AuditAnnotation, "1", "must evaluate to one of [string null_type] but got int"),
    ] {
        let error = run_in_policy(purpose, source).unwrap_err();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn a_variable_costs_nothing_until_it_is_read_and_cannot_read_itself() {
    let mut scope = PolicyScope::new(false);
    scope.add_variable("costly", "authorizer.path('/').check('get').allowed()");
    scope.add_variable("own", "dyn(variables).own");
    let admission =
        AdmissionInput { object: Value::Null, old_object: Value::Null, request: json!({}), authorizer: as_admin() };
    let input = PolicyInput { admission: &admission, params: &Value::Null, namespace: &Value::Null };
    let run = |source: &str| {
        let mut budget = 1000;
        scope.run(Purpose::Validation, &[&scope.compile(Purpose::Validation, source)], &input, &mut budget)?.remove(0)
    };
    assert_eq!(run("true || variables.costly"), Ok(PolicyValue::Bool(true)));
    assert!(run("variables.costly || true").unwrap_err().contains("running out of cost budget"));
    assert!(run("variables.own == 1").unwrap_err().ends_with("no such key: own"));
}
