from tests.suspects.test_suspects import two_habits


def test_verdicts_rank_the_rows_out_of_view_again_and_give_a_hit_rate(user, tmp_path):
    user.open(*two_habits(tmp_path))
    user.click_tab("Suspects")
    panels, table = user.page.errors, user.table
    before = table.errors
    assert not panels.hit_rate.isVisible()
    user.press("Tab")
    for _ in range(8):
        shown = [*range(table.rowAt(0), table.rowAt(table.viewport().height() - 1) + 1)]
        keys = table.errors.keys[table.order[shown]].tolist()
        user.press("Q")
        panels.catch_up()
        assert table.errors.keys[table.order[shown]].tolist() == keys
    assert table.errors.keys.tolist() != before.keys.tolist()
    assert panels.hit_rate.isVisible()
    assert panels.hit_rate.text().startswith("0 of 8 judged suspects were label errors (0%).")
    assert "Add it as " in table.listing.correction(table.errors, 0)
