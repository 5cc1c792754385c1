import pytest

from tests.support import DATA, check_case


@pytest.mark.parametrize(
    "case", sorted(path.parent for path in DATA.glob("text/*/expected.json")), ids=lambda p: p.name
)
def test_a_case_gives_its_known_answers(case, store):
    check_case(case, store)


@pytest.mark.parametrize("system", ["apache", "hadoop", "linux", "spark"])
def test_a_public_log_agrees_with_loghubs_columns(system, shared_data, store):
    check_case(shared_data / "text" / f"loghub-{system}", store)
