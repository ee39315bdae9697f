from goalward.testing import check_tool_group


def test_it_keeps_the_tool_group_contract() -> None:
    noon = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}

    results = check_tool_group("clock", {"convert_time": noon})

    assert results["convert_time"]["target"]["datetime"].endswith("T21:00:00+09:00")
