import pytest

from logstore.store.contents import Contents


@pytest.fixture
def add(store, tmp_path):
    """Ingests `{name: bytes}` as files, and gives their folder."""

    def ingest(files, **options):
        folder = tmp_path / "logs"
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        store.ingest([folder / name for name in files], workers=1, **options)
        return folder

    return ingest


@pytest.fixture
def small_store(store, add):
    add({"a.txt": "one\ntwo\n"}, format="plain")
    return store


@pytest.fixture
def blocks_read(monkeypatch):
    """The file name and position of each block that is unpacked from now on."""
    seen, read = [], Contents.block

    def spy(contents, source, info):
        seen.append((source.path.rpartition("/")[2], info.pos))
        return read(contents, source, info)

    monkeypatch.setattr(Contents, "block", spy)
    return seen
