from blindrun.storage.system_warnings import system_warnings


def test_a_link_to_a_file_that_was_left_out_is_named(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/v2.bin").write_text("x")
    sound = {"models/best.bin": "v2.bin", "latest": "models/", "best": "latest/v2.bin", "top": "."}
    for name, target in sound.items():
        (tmp_path / name).symlink_to(target)
    assert system_warnings(tmp_path) == ()
    (tmp_path / "models/glove").symlink_to("../.vector_cache/glove")
    [warning] = system_warnings(tmp_path)
    assert warning.endswith("`ignore`: models/glove")
