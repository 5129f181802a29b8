from dataclasses import replace

import pytest

from semtype.classify.assess.results import CalibrationBin, Evaluation, Score, TypeSets
from semtype.classify.assess.tables import SignTest
from semtype.classify.assess.tuning_results import Curve, Tuning
from semtype.classify.settings import METHODS, NEAREST_EVENTS, WORDS, Settings
from semtype.report import figures
from semtype.report.pages import write_evaluation_report, write_tuning_report

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<b>R&B</b><img src=x>"
EVALUATION = Evaluation(
    method="tested on 10",
    preset="default",
    train_events=40,
    test_events=10,
    types=["2009", MARKUP, "Unseen"],
    support=[3, 7, 0],
    majority_type=MARKUP,
    majority_accuracy=0.7,
    scores=[
        Score(WORDS, [WORDS], 0.7, 0.5, [0.2, 0.8, None], None, None, None),
        Score("all", [WORDS, NEAREST_EVENTS], 0.8, 0.6, [0.3, 0.9, None], 1, 0, 1.0),
    ],
    sign_tests=[SignTest(WORDS, f"always {MARKUP}", 2, 2, 1.0), SignTest("all", WORDS, 1, 0, 1.0)],
    type_sets=TypeSets(0.4, 0.69, [1.0, 0.78, None], [0.33, 1.0, None], [0.5, 0.88, None]),
    unseen_photographers=None,
    confusion=[[1, 2, 0], [0, 7, 0], [0, 0, 0]],
    calibration=[CalibrationBin(0.5, 0.6, 4, 0.55, 0.5), CalibrationBin(0.9, 1, 6, 0.95, 1.0)],
    calibration_error=0.05,
    notes=[MARKUP],
)


def test_an_evaluation_is_drawn_with_its_names_as_text(show, tmp_path):
    write_evaluation_report(path := tmp_path / "r.html", EVALUATION)
    page = show(path, width=380)
    expect(page.locator(".headline dd")).to_have_text(["80.0%", "60.0%", "40.0%", "70.0%", "0.050"])
    expect(page.locator("[data-chart=precision] .ytick")).to_have_text(
        [f"{MARKUP} (7)", "2009 (3)"]
    )
    bars = page.locator("[data-chart=precision] .bars .point")
    widths = [bars.nth(n).bounding_box()["width"] for n in range(2)]
    assert widths[0] / widths[1] == pytest.approx(0.9 / 0.3, rel=0.05)
    expect(page.locator("[data-chart=calibration] .scatterlayer .point")).to_have_count(2)
    expect(page.locator(".matrix tbody th")).to_have_text([MARKUP, "2009"])
    expect(page.locator(".matrix tbody td")).to_have_text(["7", "", "2", "1"])
    expect(page.locator(".figures")).to_have_count(5)
    expect(page.locator(".card", has_text="+1 -0").first).to_contain_text("words alone miss")
    assert page.locator("img, main b").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    assert not page.asked


def test_a_long_taxonomy_is_cut_to_its_commonest_types():
    many = {"types": list(map(str, range(100))), "support": list(range(100))}
    matrix = figures.confusion(replace(EVALUATION, **many, confusion=[list(range(100))] * 100))
    assert matrix["types"] == list(map(str, range(99, 59, -1)))
    assert matrix["rows"][0][1][0] == (99, 99 / 4950)


def test_tuning_has_a_chart_a_parameter_and_a_curve_a_method(show, tmp_path):
    grids = {"k": [1, 4, 16], "sigma_km": [0.01, 0.1, 1]}
    curves = [
        Curve(NEAREST_EVENTS, method, parameter, values, [0.4, 0.5 + number / 100, 0.45])
        for parameter, values in grids.items()
        for number, method in enumerate(METHODS)
    ]
    curves[2] = replace(curves[2], chosen=4)
    write_tuning_report(path := tmp_path / "r.html", Tuning(curves, [], Settings(), 50, []))
    page = show(path)
    charts = page.locator("[data-chart]")
    expect(charts).to_have_count(2)
    expect(charts.last.locator(".xtick")).to_have_text(["0.01", "0.1", "1"])
    expect(charts.first.locator(".legendtext")).to_have_text([*METHODS, "chosen: meanshift-all, 4"])
    expect(page.locator("td.chosen")).to_have_text(["* 4: 52.00"])
    expect(charts.first.locator(".scatterlayer .point")).to_have_count(10)
    expect(charts.last.locator(".scatterlayer .point")).to_have_count(9)
    assert not page.asked
