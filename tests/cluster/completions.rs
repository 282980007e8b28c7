use crate::harness::Folder;

#[tokio::test]
async fn each_shell_gets_a_script_that_knows_the_commands_and_their_flags() {
    for (shell, mark) in [("bash", "complete -F"), ("zsh", "#compdef muster"), ("fish", "complete -c muster")] {
        let ended = Folder::new().run(&format!("completions {shell}")).await;
        assert_eq!((ended.code, ended.stderr.as_str()), (Some(0), ""));
        assert!([mark, "rehearse", "min-available"].iter().all(|part| ended.stdout.contains(part)), "{shell}");
    }
    assert_eq!(Folder::new().run("completions csh").await.code, Some(2));
}
