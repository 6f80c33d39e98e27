"""The page in headless Chromium. `VOXPRINT_SCREENSHOT=docs/page.png` makes the docs' picture anew."""

import os
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from store.fixtures import SILENCE, encode, missing, samples, take

SCREENSHOT = os.environ.get("VOXPRINT_SCREENSHOT")
MARKUP = "<img src=x onerror=alert(1)>/ü"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="session")
def backend():
    return "sqlite"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (chromium := shutil.which("chromium")):
        missing("chromium on PATH")
    voice = tmp_path_factory.mktemp("microphone") / "voice.wav"
    voice.write_bytes(take("john-enroll"))
    microphone = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={voice}",
    ]
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE + microphone)


@pytest.fixture
def page(browser, service):
    """A phone-sized tab that must load nothing from elsewhere, and raise no error."""
    page, faults = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("request", lambda sent: sent.url.startswith((service.url, "data:")) or faults.append(sent.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    yield page
    page.close()
    assert faults == []


def press(page, button):
    page.get_by_role("button", name=button, exact=True).press("Enter")


def choose(page, *files):
    page.get_by_label("Choose files").set_input_files(files)


def claim(page, name):
    page.get_by_label("Speaker", exact=True).fill(name)


def in_memory(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


@pytest.fixture
def ready(page, service, key):
    page.goto(service.url)
    page.get_by_role("textbox", name="API key").fill(key)
    press(page, "Use key")
    expect(page.get_by_text("The key works.")).to_be_visible()
    return page


def test_enrol_on_takes_verify_by_file_and_delete_by_keyboard(page, service, key, store, examples):
    verdict, status = page.locator("#verdict"), page.locator("#audio-status")
    page.goto(service.url)
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.insert_text(key)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nobody is enrolled yet.")).to_be_visible()

    claim(page, MARKUP)
    press(page, "Record")
    page.wait_for_function("() => document.getElementById('level').value > -40")
    page.wait_for_function("() => document.getElementById('speech').value > 4 / 15")  # 4 s of the 15 wanted
    press(page, "Stop")
    expect(status).to_contain_text("To enrol well, add")
    first = float(status.text_content().split()[0])
    choose(page, examples / "john-test2.ogg")
    expect(page.locator("#takes li")).to_have_count(2)
    expect(status).to_contain_text("To enrol well, add")
    both = float(status.text_content().split()[0])
    assert page.evaluate("document.getElementById('speech').value") < 1
    press(page, "Enrol")
    expect(verdict).to_have_text("Enrolled")
    assert store.speakers.get(MARKUP).speech_seconds == pytest.approx(both, abs=0.1) and both > first + 3
    expect(page.locator("li .name")).to_have_text(MARKUP)
    assert page.locator("img").count() == 0

    choose(page, in_memory("more.wav", take("john-enroll", 4)))
    expect(status).to_contain_text("That is enough")
    assert page.evaluate("document.getElementById('speech').value") == 1
    press(page, "Add speech")
    expect(verdict).to_have_text("Added")

    for clip, expected in [("ljspeech", "Rejected"), ("john", "Accepted"), ("john", "No decision")]:
        choose(page, examples / f"{clip}-test.ogg")
        expect(verdict).to_have_text("Nothing yet")
        press(page, "Verify")
        expect(verdict).to_have_text(expected)
        if expected == "Accepted":
            score = f"{list(store.audit.events())[-1].llr:.2f}"
            expect(page.locator("#score-mark")).to_have_text(score)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.once("dialog", lambda dialog: dialog.accept())
    press(page, f"Delete {MARKUP}")
    expect(verdict).to_have_text("Deleted")
    assert len(store.speakers) == 0


def test_live_verification_and_a_verdict_that_clears(ready, store):
    store.enroll("john", [take("john-test"), take("john-test2")])
    claim(ready, "john")
    press(ready, "Verify live")
    expect(ready.locator("#verdict")).to_have_text("Accepted")
    expect(ready.locator("#detail")).to_contain_text("a live call")
    claim(ready, "nobody")
    expect(ready.locator("#verdict")).to_have_text("Nothing yet")
    press(ready, "Verify live")
    expect(ready.locator("#detail")).to_contain_text("No speaker named 'nobody'")
    press(ready, "Record")
    expect(ready.locator("#verdict")).to_have_text("Nothing yet")


def test_nobody_is_replaced_without_a_question_that_names_them(ready, store, john, examples):
    before, questions = store.speakers.export(john), []
    claim(ready, john)
    choose(ready, examples / "cori-enroll.ogg")
    for answer, verdict in [("dismiss", "Not enrolled"), ("accept", "Replaced")]:
        assert store.speakers.export(john) == before
        ready.once("dialog", lambda asked, a=answer: questions.append(asked.message) or getattr(asked, a)())
        press(ready, "Enrol")
        expect(ready.locator("#verdict")).to_have_text(verdict)
    assert len(questions) == 2 and all("voiceprint of john" in question for question in questions)


def test_a_double_click_or_a_lost_answer_counts_once(ready, store, examples):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    claim(ready, "john")
    for button, path, clip, verdict in [
        ("Enrol", r"/john\?", "john-enroll", "Enrolled"),
        ("Verify", r"/verify\?", "ljspeech-test", "Rejected"),
    ]:
        choose(ready, in_memory("take.wav", take(clip)))
        ready.route(re.compile(path), lose_the_answer, times=1)
        ready.get_by_role("button", name=button, exact=True).dblclick(delay=50)
        expect(ready.locator("#verdict")).to_have_text(verdict)
        press(ready, button)
        expect(ready.locator("#audio-status")).to_have_text("Record first, or choose a file.")
        expect(ready.locator("#verdict")).to_have_text(verdict)
    outcomes = [event.outcome for event in store.audit.events(subject="john")]
    assert outcomes == ["done", "repeated", "rejected", "repeated"]


def test_a_lock_is_shown_until_it_ends_and_can_be_lifted(page, service, key, store, examples):
    for name, voice in [("alice", "cori"), ("bob", "john")]:
        store.enroll(name, take(f"{voice}-enroll"))
    for _ in range(4):
        store.verify("bob", take("ljspeech-test"))
    verdict, row = page.locator("#verdict"), page.locator("#speakers li", has_text="bob")
    page.set_viewport_size({"width": 960, "height": 720})
    page.clock.install()
    page.goto(service.url)
    page.get_by_role("textbox", name="API key").fill(key)
    press(page, "Use key")
    press(page, "bob")
    for expected, wait in [("Rejected, and locked", r"locked for \d+ s"), ("Locked", r"Wait \d+ s")]:
        choose(page, examples / "ljspeech-test.ogg")
        press(page, "Verify")
        expect(verdict).to_have_text(expected)
        expect(page.locator("#detail")).to_contain_text(re.compile(wait))
    press(page, "Remove ljspeech-test.ogg")
    press(page, "alice")
    choose(page, examples / "cori-test2.ogg", examples / "cori-test.ogg")
    press(page, "Verify")
    expect(verdict).to_have_text("Accepted")
    expect(row).to_contain_text("locked for")
    expect(page.locator("#audio-status")).to_contain_text("of speech")
    if SCREENSHOT:
        page.screenshot(path=SCREENSHOT, full_page=True)
    page.wait_for_load_state("networkidle")
    page.clock.fast_forward(61_000)
    expect(row).not_to_contain_text("locked")
    press(page, "Unlock bob")
    expect(verdict).to_have_text("Unlocked")
    bob = store.speakers.get("bob")
    assert (bob.locked_until, bob.rejections) == (None, 0)


def test_advice_fits_the_page(ready, john):
    detail, (left, rate), (right, _) = ready.locator("#detail"), samples("cori-test"), samples("john-test")
    two = encode(np.stack([np.resize(left, len(right)), right], axis=1), rate)
    claim(ready, "new")
    choose(ready, in_memory("good.wav", take("john-test")))
    for name, data, button, advice in [
        ("Dr. No.ogg", b"not audio", "Enrol", "choose another file"),
        ("both.wav", two, "Enrol", "under Channel"),
        ("quiet.wav", SILENCE, "Verify", "nearer the microphone"),
    ]:
        claim(ready, "new" if button == "Enrol" else john)
        choose(ready, in_memory(name, data))
        press(ready, button)
        expect(detail).to_contain_text(advice)
        assert detail.text_content().startswith(f"{name}: ") and "--" not in detail.text_content()
        press(ready, f"Remove {name}")
    deny = (
        "navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException('', 'NotAllowedError'))"
    )
    ready.evaluate(f"() => {{ {deny} }}")
    press(ready, "Record")
    expect(detail).to_contain_text("Allow it beside the address")


def test_many_speakers_can_be_searched(store, voiceprint, ready):
    store.speakers.add_many((f"Speaker {number:03}", voiceprint) for number in range(120))
    press(ready, "Use key")
    expect(ready.locator("#speakers li")).to_have_count(50)
    ready.get_by_role("searchbox").fill("KER 11")
    expect(ready.locator("li .name")).to_have_text([f"Speaker {number}" for number in range(110, 120)])


def test_the_api_reference_works_offline(page, service):
    page.goto(f"{service.url}/docs")
    expect(page.locator('[data-path="/v1/identify"]')).to_be_visible()
