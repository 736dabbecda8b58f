import pytest

from graphsink.build import banks

pytest_plugins = ["skips"]


@pytest.fixture(autouse=True, scope="session")
def private_cache_and_banks(tmp_path_factory):
    """Tests neither read nor fill the user's own. The workers of one run share a kernel cache."""
    folder = tmp_path_factory.getbasetemp()
    shared = folder.parent if folder.name.startswith("popen-") else folder
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASCEND_CACHE_PATH", str(shared / "cache"))
        patch.setenv("TUNE_BANK_PATH", str(folder / "banks"))
        patch.setattr(banks, "HOME_BANKS", str(folder / "banks"))
        yield
