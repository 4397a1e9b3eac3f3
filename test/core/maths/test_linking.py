from sim_core.maths import linking


def test_a_modules_kernels_are_compiled_again_after_a_change_to_what_it_imports_and_only_then(monkeypatch):
    source_of = linking._source_of

    def folder_after_editing(edited):
        monkeypatch.setattr(
            linking, "_source_of", lambda name: (source_of(name)[0] + b"#" * (name == edited), source_of(name)[1])
        )
        return linking._cache_directory.__wrapped__("sim_core.step")

    unedited = folder_after_editing(None)
    for imported in ("sim_core.step", "sim_core.terrain.bekker", "sim_core.model.ground", "sim_core.maths.lanes"):
        assert folder_after_editing(imported) != unedited
    assert folder_after_editing("sim_core.realtime.loop") == unedited
