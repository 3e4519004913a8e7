from support.command import blindrun


def test_describing_a_version_that_is_no_final_says_so(contest):
    contest.submit("ada")
    blindrun("-C", contest.folder, "final", "ada/sys@1")
    contest.submit("ada", right=3)
    latest, final = (
        blindrun("-C", contest.folder, "describe", system, "--description", "Rules.")
        for system in ("ada/sys", "ada/sys@1")
    )
    assert "ada/sys@2 is not a final" in latest.stderr
    assert (final.stdout, final.stderr) == ("Described ada/sys@1.\n", "")
