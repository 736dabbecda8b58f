"""`graphsink inspect --html`, in headless Chromium."""

import shutil
from pathlib import Path

import onnx
import pytest
from playwright.sync_api import sync_playwright
from support import model, node, random

import graphsink
from graphsink.cli import main

MARKUP = '</script><img src=x onerror="document.title=1"> <!-- ${data} */ "\\'
# The characters that lie within a cell, in the order in which they are drawn.
VISIBLE_TEXT = """(cell) => {
  const text = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT).nextNode();
  const box = cell.getBoundingClientRect(), range = document.createRange();
  const placed = [...text.data].map((character, at) => {
    range.setStart(text, at), range.setEnd(text, at + 1);
    return [range.getBoundingClientRect().left, character];
  });
  return placed.filter(([x]) => x >= box.left && x < box.right)
    .sort(([a], [b]) => a - b).map(([, character]) => character).join("");
}"""
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


def source(rows=64):
    nodes = [
        node("MatMul", "x w", "a", name="stem"),
        node("MatMul", "a w", "b", name=MARKUP),
        node("Tanh", "a", "c", name="tower/tanh"),
        node("MatMul", "c w", "d", name="tower/fc"),
        node("Add", "b d", name="join"),
    ]
    return model(nodes, {"x": random(64, 64)}, {"w": random(64, 64)}, shapes={"x": [rows, 64]})


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def opened(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, errors, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(line):
        assert main(f"inspect {line} --html plan.html".split()) == 0
        page.goto((tmp_path / "plan.html").as_uri())
        return page

    yield open_page
    assert (errors, requests) == ([], [(tmp_path / "plan.html").as_uri()])


def test_the_page_shows_the_plan_and_names_stay_text(opened):
    onnx.save(source(), "m.onnx")
    options = {"multi_stream_parallel_mode": "cv", "super_kernel_scopes": "None:*"}
    page = opened("m.onnx " + " ".join(f"--{key} {value}" for key, value in options.items()))
    kernels = graphsink.compile(source(), **options).summary()["kernels"]
    assert page.title() == "m.onnx" and page.locator("img").count() == 0
    for part in "#graph .row", "#roofline .row", "#streams rect":
        assert page.locator(part).count() == len(kernels)
    assert page.locator("#graph path").count() == sum(len(k["reads"]) for k in kernels) >= 4
    assert page.locator("#arena rect").count() == len(kernels) - 1
    assert "a product reads it many times, from memory (2)" in page.inner_text("#declined")

    page.fill("#search", "ONERROR")
    assert page.locator("#graph .match.row").count() == 1
    assert MARKUP in page.inner_text("#details") and "void KERNEL" in page.inner_text("pre")
    page.click("#details button[data-kernel='0']")
    assert "stem" in page.inner_text("#graph .chosen.row")
    page.fill("#search", "tower/")
    page.press("#search", "Enter")
    assert page.inner_text("#found").startswith("2 of 2")


def test_a_long_name_shows_its_end_beside_the_shape(opened):
    path = "/model/encoder/layers.0/attention/output" * 5
    nodes = [
        node("MatMul", "x w", "a", name=f"{path}/query[0]"),
        node("MatMul", "a v", name=f"{path}/<b>key</b>"),
    ]
    weights = {"w": random(64, 48), "v": random(48, 20)}
    onnx.save(model(nodes, {"x": random(8, 64)}, weights, shapes={"x": ["n", 64]}), "m.onnx")
    page = opened("m.onnx --input_shape x:1~8,64 --super_kernel_scopes None:*")
    for part in "#graph", "#roofline":
        shown = sorted(cell.evaluate(VISIBLE_TEXT) for cell in page.locator(f"{part} .nodes").all())
        assert sorted(text.rpartition("/output/")[2] for text in shown) == [
            "<b>key</b>",
            "query[0]",
        ]
        assert all(len(text) < len(path) for text in shown)
    assert page.locator("#graph .shape").all_inner_texts() == ["[n, 48]", "[n, 20]"]
    assert "[n, 48]" in page.inner_text("#details")


def test_a_file_without_shapes_still_has_a_page(opened):
    shutil.copy(Path(__file__).parents[1] / "runtime/saved/1.1/aarch64.om", "m.om")
    assert set(opened("m.om").locator("#graph .shape").all_inner_texts()) == {""}


def test_a_model_that_cannot_be_timed_still_has_a_page(opened):
    graphsink.compile(source("rows")).save("m.om")
    page = opened("m.om")
    assert "has no largest size" in page.inner_text("#roofline")
    assert "open dims" in page.inner_text("#arena") and "no C" in page.inner_text("#details")
    assert page.locator("#streams rect").count() == page.locator("#graph .row").count() > 0


def test_the_manifest_says_what_each_kernel_reads_and_why_it_stores():
    nodes = [node("MatMul", "x w", "a", name="fc"), node("Relu", "a", name="relu")]
    proto = model(nodes, {"x": random(32, 32)}, {"w": random(32, 32)})
    summary = graphsink.compile(proto, optimization_switch="matmul_epilogue:off;super_kernels:off")
    facts = [
        (k["reads"], k["unfused"], k["offset"], k["result_bytes"])
        for k in summary.summary()["kernels"]
    ]
    assert facts == [([], "matmul_epilogue is switched off", 0, 4096), ([0], None, None, 4096)]
