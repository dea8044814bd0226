"""A moderator's whole path, in headless Chromium."""

import os
import re
import shutil
import signal
import subprocess

import pytest
from outside import TOOT
from playwright.sync_api import expect, sync_playwright
from support import DEMO_POSTS, INSULTS, RUMOR, dated, just_now, opinions, thread

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program and not os.environ.get("CI"):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def visit(browser):
    """Follows a login link in a new profile. No script may fail, and nothing may be blocked."""
    faults, contexts = [], []

    def follow(link, **options):
        contexts.append(browser.new_context(**options))
        page, home = contexts[-1].new_page(), link.partition("login")[0]
        page.on("pageerror", faults.append)
        page.on(
            "console", lambda said: "Content Security" in said.text and faults.append(said.text)
        )
        page.on("request", lambda sent: sent.url.startswith(home) or faults.append(sent.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(link)
        page.wait_for_url(home)
        return page

    yield follow
    for context in contexts:
        context.close()
    assert faults == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_from_an_empty_console_to_a_decision_and_its_undoing(console, visit):
    store = console.store
    page, rival = visit(console.link("moderator")), visit(console.link("admin"))
    expect(page.get_by_text("Add a fact-check feed.")).to_be_visible()
    store.feed(*thread("a", url="https://a.example/1"))
    page.get_by_role("link", name=RUMOR).wait_for()
    button(page, "Take").click()
    expect(rival.get_by_text("taken by moderator")).to_be_visible()

    page.get_by_role("link", name=RUMOR).click()
    expect(page.get_by_role("img", name=re.compile("Replies: .* doubting"))).to_be_visible()
    assert (
        page.get_by_role("link", name="Original").first.get_attribute("href")
        == "https://a.example/1"
    )
    page.get_by_label("Note").fill("Checked with the <b>water authority</b>")
    reply = page.locator(".post", has_text="Thinking of everyone")
    button(reply, "deny").click()
    expect(reply).to_have_class(re.compile("deny"))

    rival.goto(page.url)
    button(page, "False").dblclick(delay=60)
    expect(page.locator(".case")).to_contain_text("Checked with the <b>water authority</b>")
    button(rival, "True").click()
    expect(rival.get_by_role("status")).to_contain_text("now decided as false")
    expect(rival.get_by_text("decided: false")).to_be_visible()
    assert {row["value"] for row in store.rows("TABLE training_labels")} == {"deny", "false"}

    button(page, "Undo the decision").click()
    expect(page.get_by_text("Undone by moderator")).to_be_visible()
    page.get_by_role("link", name="Audit").click()
    expect(page.get_by_role("cell", name="case undone")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Decisions CSV").click()
    assert "water authority" in download.value.path().read_text()


def test_claims_are_typed_in_merged_split_and_given_evidence(console, visit):
    other = "Reports: the Varrow dam has burst, 40 dead, police sources say"
    console.store.feed(dated("a", RUMOR), dated("b", other))
    page = visit(console.link("moderator"))
    page.get_by_role("link", name="Claims").click()
    page.get_by_label("A claim").fill("The Varrow dam has burst")
    button(page, "Find").click()
    for claim in (1, 2):
        page.get_by_label(f"Include claim {claim}").check()
    button(page, "Only merge the ticked ones").click()
    button(page.locator(".post", has_text="40 dead"), "Take out of this claim").click()
    expect(page.get_by_text("1 post in this claim")).to_be_visible()

    page.get_by_role("link", name="Find claims to merge").click()
    button(page, "Track this claim").click()
    page.get_by_text("Add evidence").click()
    page.get_by_label("Link to the source").fill("https://water.example/statement")
    button(page, "Add to the library").click()
    expect(page.locator(".case")).to_contain_text("Evidence in the library refutes it")


def test_the_queue_is_worked_by_keyboard_alone_and_holds_still_meanwhile(console, visit):
    console.store.feed(*DEMO_POSTS)
    page = visit(console.link("moderator"))
    for key in "jxjx":
        page.keyboard.press(key)
    page.locator("input:checked").first.press("Enter")  # This must not press "False".
    console.store.feed(dated("new", INSULTS[0]))
    expect(page.get_by_text("Paused while you choose")).to_be_visible()
    expect(page.locator(".row")).to_have_count(3)
    for key in ("5", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".row")).to_have_count(2)
    assert [row["decision"] for row in console.store.rows("TABLE decisions")] == ["harmless"] * 2
    for key in "jt":
        page.keyboard.press(key)
    expect(page.get_by_text("taken by you")).to_be_visible()
    page.keyboard.press("Enter")
    page.locator(".case").wait_for()
    page.wait_for_load_state()
    for key in ("6", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#decide-investigating[aria-pressed]")).to_be_focused()


def test_an_admin_invites_a_moderator_who_sets_a_password_and_files_a_report(
    console, visit, outside
):
    console.store.add_channel("our-server", "mastodon", outside.url(), secrets={"token": "good"})
    console.store.feed(just_now("7", f"Zorblat, {INSULTS[0]}", platform="mastodon", uri=TOOT))
    admin = visit(console.link("admin"))
    admin.get_by_role("link", name="Users").click()
    admin.get_by_label("Name").fill("new")
    button(admin, "Add").click()
    expect(admin.locator("#secret")).to_be_visible()

    page = visit(admin.locator("#secret input").input_value())
    page.get_by_role("link", name="Choose a password").click()
    page.get_by_label("New password").fill("correct horse battery")
    button(page, "Save").click()
    expect(page.get_by_role("status")).to_contain_text("Password saved")
    button(page, "Log out").click()
    page.wait_for_url("**/login")
    page.goto(f"{console.url}/cases/1")
    page.get_by_label("Name").fill("new")
    page.get_by_label("Password").fill("correct horse battery")
    button(page, "Log in").click()
    expect(page.locator(".words .topic", has_text="zorblat")).to_be_visible()
    button(page, "Report to our-server").click()
    expect(page.get_by_text("new filed report 48914")).to_be_visible()


def test_a_target_is_taught_from_its_queue_and_a_version_is_rolled_back(console, visit):
    store = console.store
    store.watch("the ferry")
    store.feed(*opinions("the ferry", 70))
    store.adapt()
    page = visit(console.link("admin"))
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("row", name="Hillary Clinton")).to_contain_text("%")
    page.get_by_role("link", name="the ferry").click()
    first = page.locator(".post .text").first.inner_text()
    button(page, "against").first.click()
    expect(page.locator(".post .text").first).not_to_have_text(first)
    assert store.rows("SELECT text, value FROM training_labels") == [
        {"text": first, "value": "against"}
    ]
    page.get_by_role("link", name="Models").click()
    button(page, "Use this one").click()
    expect(page.locator(".made", has_text="The base model")).to_contain_text("active")
    button(page, "Pin").click()
    button(page, "Unpin").wait_for()
    assert "pinned" in store.adapt().said


def test_the_demo_ends_in_the_console_with_every_kind_and_fits_a_phone_in_the_dark(home, visit):
    home.environment["RUMORWATCH_POSTGRES_URL"] = "not even an address"
    with home.start("demo", stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as demo:
        try:
            link = next(line for line in demo.stderr if "/login#" in line).strip()
            page = visit(link, viewport={"width": 360, "height": 740}, color_scheme="dark")
            kinds = {text.split()[0] for text in page.locator(".kind").all_inner_texts()}
            assert kinds == {"rumor", "refuted", "abuse", "surge"}
            for path in page.locator(".top a, .subject").evaluate_all(
                "all => all.map(a => a.href)"
            ):
                assert page.goto(path).ok
                assert page.evaluate("document.documentElement.scrollWidth") == 360, path
            expect(page.locator("body")).to_have_css("background-color", "rgb(16, 18, 24)")
            page.get_by_label("Switch between light and dark").click()
            page.reload()
            expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 248)")
        finally:
            demo.send_signal(signal.SIGINT)
        shown, rest = demo.stdout.read(), demo.stderr.read()
    assert (demo.returncode, "Traceback" in rest, home.processes()) == (0, False, [])
    assert "sourdough" not in shown
    assert "sunrise" not in shown
    assert home.run("demo", "--no-console").stdout == shown
    assert home.path.stat().st_mode & 0o077 == 0
    del home.environment["RUMORWATCH_POSTGRES_URL"]
    assert home.sql("SELECT * FROM store.outbox") == []
