// For board.sh, which writes the pages into the current folder.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import axe from "axe-core";
import { chromium, firefox } from "playwright-core";

/** @import { BrowserContextOptions, Page } from "playwright-core" */

const WIDE = { width: 1280, height: 860 };
const PHONE = { width: 360, height: 740 };
/** The longest that the page may work on one key, in milliseconds of processor time, which a busy machine does not add to. */
const STALL = 200;

const executablePath = process.env.PROGRAM ?? "chromium";
const isFirefox = /firefox[^/]*$/.test(executablePath);
/** So that Firefox's own services, such as its updates, reach no host. */
const firefoxUserPrefs = { "network.dns.disabled": true, "network.proxy.type": 0, "network.trr.mode": 5 };
// This channel drives a stock Firefox, over WebDriver BiDi.
const browser = await (isFirefox
  ? firefox.launch({ executablePath, channel: "moz-firefox", firefoxUserPrefs })
  : chromium.launch({ executablePath }));
after(() => browser.close());

/**
 * Fails if the page logs anything, throws, or asks for more than itself. No request gets out.
 * @param {string} name
 * @param {(page: Page) => Promise<void>} use
 * @param {BrowserContextOptions} options
 */
async function visit(name, use, options = {}) {
  const address = pathToFileURL(`${name}.html`).href;
  const context = await browser.newContext({ viewport: WIDE, locale: "en-GB", timezoneId: "UTC", ...options });
  /** @type {string[]} */
  const faults = [];
  await context.route("**", (route) => (route.request().url() === address ? route.continue() : route.abort()));
  context.on("request", (request) => request.url().startsWith(address) || faults.push(`request: ${request.url()}`));
  context.on("console", (message) => faults.push(`console: ${message.text()}`));
  context.on("weberror", (error) => faults.push(`error: ${error.error()}`));
  const page = await context.newPage();
  await page.goto(address);
  await use(page);
  await context.close();
  assert.deepEqual(faults, []);
}

/** No serious finding, and nothing wider than the window. @param {Page} page @param {string} name */
async function inspect(page, name) {
  const isOpen = await page.getByRole("dialog").isVisible();
  // In Firefox a screenshot adds a style, which the policy reports.
  const shots = isFirefox ? "" : process.env.SHOTS;
  if (shots) await page.screenshot({ path: `${shots}/${name}.png`, fullPage: !isOpen });
  await page.evaluate(axe.source);
  /** @type {axe.AxeResults} */
  const { violations, passes } = await page.evaluate("axe.run({ preload: false })");
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const found = serious.map(({ id, nodes }) => `${name}: ${id} in ${nodes[0]?.html}: ${nodes[0]?.failureSummary}`);
  assert.deepEqual(found, []);
  assert.ok(passes.some(({ id }) => id === "color-contrast"));
  const overflow = await page.locator(isOpen ? "dialog" : "html").evaluate((box) => box.scrollWidth - box.clientWidth);
  assert.equal(overflow, 0, `${name} scrolls sideways`);
}

/** @param {Page} page */
const cards = (page) => page.locator(".card").evaluateAll((all) => all.map((card) => card.dataset.item).sort());

/** @param {Page} page @param {string} selector @param {RegExp} expected */
const shows = async (page, selector, expected) => assert.match(await page.locator(selector).innerText(), expected);

test("the overview answers the morning's questions", () =>
  visit("demo", async (page) => {
    await shows(page, ".made", /Made 8 May 2026, 15:00 UTC from [0-9a-f]{7} on main/);
    await shows(page, "[aria-labelledby=attention]", /collision.*BL-0011.*Legal has not approved.*expired.*BL-0010/s);
    await shows(page, "[aria-labelledby=at-work]", /ann-laptop for 46h, on branch refunds, last seen 15m ago/);
    await shows(page, "[aria-labelledby=progress]", /checkout\s+2 of 7/);
    await shows(page, ".card[data-item=BL-0006]", /waits for BL-0003/);
    await shows(page, "#timeline", /collided with bob-desk.*given up after 3h30m/s);
    assert.equal(await page.locator(".clash").count(), 2);
  }));

test("search and filters narrow the items, and are kept in the address", () =>
  visit("demo", async (page) => {
    await page.keyboard.press("/");
    await page.keyboard.type("REFUND");
    assert.deepEqual(await cards(page), ["BL-0003", "BL-0006"]);
    await page.locator("[name=status]").selectOption("ready");
    assert.match(page.url(), /#q=REFUND&status=ready$/);
    await page.reload();
    assert.deepEqual(await cards(page), ["BL-0006"]);
    await page.getByRole("button", { name: "Clear" }).click();
    assert.equal((await cards(page)).length, 18);
    await page.getByRole("button", { name: "reports" }).click();
    await page.locator("[name=holder]").selectOption("agent-2");
    assert.deepEqual(await cards(page), ["BL-0008", "BL-0010"]);
    assert.equal(await page.locator(".hold").count(), 2);
    await page.getByRole("searchbox").fill("no such words");
    await shows(page, "#columns", /No item matches/);
  }));

test("an item is opened, followed and closed by keyboard", () =>
  visit("demo", async (page) => {
    const focused = () => page.evaluate(() => document.activeElement?.getAttribute("data-item"));
    const tabTo = async (/** @type {string} */ id) => {
      for (let presses = 0; presses < 20 && (await focused()) !== id; presses++) await page.keyboard.press("Tab");
      assert.equal(await focused(), id);
    };
    await page.keyboard.type("/single lines");
    await tabTo("BL-0003");
    await page.keyboard.press("Enter");
    await shows(page, "dialog", /Refund an order.*ann-laptop.*Depends on\s+BL-0002.*Needed by\s+BL-0006/s);
    await shows(page, "dialog .text strong", /^never$/);
    await tabTo("BL-0006");
    await page.keyboard.press("Enter");
    assert.match(page.url(), /item=BL-0006$/);
    await page.evaluate("history.back()");
    await page.getByRole("heading", { name: "Refund an order" }).waitFor();
    await page.keyboard.press("Escape");
    await page.waitForURL(/#q=single\+lines$/);
    assert.equal(await focused(), "BL-0003");
  }));

test("Back gives the view before", () =>
  visit("demo", async (page) => {
    await page.locator("[name=status]").selectOption("blocked");
    await page.locator(".card").first().click();
    await page.keyboard.press("Escape");
    await page.waitForURL(/#status=blocked$/);
    await page.evaluate("history.back()");
    await page.getByRole("dialog").waitFor();
    await page.evaluate("history.back()");
    await page.getByRole("dialog").waitFor({ state: "hidden" });
    await page.evaluate("history.back()");
    await page.getByText("18 items", { exact: true }).waitFor();
  }));

test("what has landed is a list, also on a phone", () =>
  visit("demo", (page) => shows(page, "[aria-labelledby=landed] li:first-child", /^BL-\d+ \w/), { viewport: PHONE }));

test("it says what the night's run landed, retried and left", () =>
  visit("night", async (page) => {
    await shows(page, "[aria-labelledby=landed] li", /T001.*ago, after 1 failed try/s);
    await shows(page, "[aria-labelledby=at-work] li", /T002.*ago, after 1 failed try/s);
    await shows(page, "[aria-labelledby=attention]", /T003.*2 tries failed/s);
    await inspect(page, "night");
    await page.locator(".card[data-item$='/T001']").click();
    await shows(page, "dialog", /Failed tries\s+it fails the test/);
  }));

test("a link to what the board lacks says so", () =>
  visit("demo", async (page) => {
    await page.evaluate("location.hash = 'item=BL-9&holder=nobody'");
    await page.getByText('no holder "nobody", and no item "BL-9"').waitFor();
  }));

test("it says who stands in a collision, who works on a done item, and what is next", () =>
  visit("plans", async (page) => {
    await shows(page, "#timeline", /ann-1.*this lock stands.*bob-1.*gives way to ann-1/s);
    await shows(page, "[aria-labelledby=attention]", /duplicate\s+BL-0002.*ben-1 is still at work/s);
    await shows(page, ".card[data-item=BL-0002]", /ben-1 is still at work on it/);
    await shows(page, ".card[data-item=BL-0004]", /expired\s+next/);
  }));

test("a search finds a field, a priority and a short ID", () =>
  visit("plans", async (page) => {
    for (const words of ["urgent", "P0", "BL-4"]) {
      await page.getByRole("searchbox").fill(words);
      assert.deepEqual(await cards(page), ["BL-0004"], words);
    }
  }));

test("a plan shows numbers, sections, parents and all that a task waits for", () =>
  visit(
    "plans",
    async (page) => {
      await shows(page, ".column[data-status=ready] .card[data-item$='/1.1.1']", /^1\.1\.1.*Storage › Add the/s);
      await shows(page, ".column[data-status^=waiting] .card[data-item$='/1.1'] code", /^orders$/);
      await inspect(page, "plans");
      await page.locator(".card[data-item$='/T003']").click();
      assert.equal(await page.locator("dialog .link").count(), 2);
      await page.keyboard.press("Escape");
      await page.locator(".card[data-item=BL-0004]").click();
      assert.ok(((await page.getByText("readable words").boundingBox())?.width ?? 0) > 150);
    },
    { viewport: PHONE },
  ));

test("a watched page keeps the reader's place, says when it is stale, and recovers", async () => {
  const watch = async () => {
    const watcher = spawn("backlock", ["board", "--watch", "1s", "--html", "../watched.html"], { cwd: "watched" });
    await once(watcher.stdout, "data");
    return watcher;
  };
  let watcher = await watch();
  const use = async (/** @type {Page} */ page) => {
    const reloaded = async () => {
      for (let loads = 0; loads < 2; loads++) await page.waitForEvent("load");
    };
    await page.getByRole("searchbox").pressSequentially("tas");
    await reloaded();
    await page.keyboard.type("k");
    assert.equal(await page.getByRole("searchbox").inputValue(), "task");
    await page.getByRole("button", { name: "Show 20 more" }).click();
    const place = () => page.evaluate("[scrollY, document.activeElement.dataset.item]");
    const before = await place();
    await reloaded();
    assert.deepEqual([await place(), (await cards(page)).length], [before, 60]);

    const settings = readFileSync("watched/.backlock.toml");
    writeFileSync("watched/.backlock.toml", "broken");
    await page.getByText(/stale.*backlock.toml/).waitFor();
    writeFileSync("watched/.backlock.toml", settings);
    await page.locator("#stale[hidden]").waitFor({ state: "attached" });
    watcher.kill("SIGKILL");
    await page.getByText(/stale.*stopped/).waitFor();
    watcher = await watch();
    await page.locator("#stale[hidden]").waitFor({ state: "attached" });
  };
  await visit("watched", use, { viewport: PHONE }).finally(() => watcher.kill());
});

for (const [size, viewport] of Object.entries({ wide: WIDE, phone: PHONE })) {
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    test(`it is accessible: ${size}, ${colorScheme}`, () =>
      visit(
        "demo",
        async (page) => {
          await inspect(page, `${size}-${colorScheme}`);
          await page.locator(".card[data-item=BL-0003]").click();
          await inspect(page, `${size}-${colorScheme}-item`);
        },
        { viewport, colorScheme },
      ));
  }
}

test("an empty project says what to do first", () =>
  visit("empty", async (page) => {
    await shows(page, "main", /^No items yet\s+backlock init/);
    await inspect(page, "empty");
  }));

const [withPolicy, policy] = [readFileSync("hostile.html", "utf8"), /<meta http-equiv="Content-Security-Policy".*\n/];
assert.match(withPolicy, policy);
writeFileSync("unguarded.html", withPolicy.replace(policy, ""));

for (const name of ["hostile", "unguarded"]) {
  test(`other people's text stays text, ${name === "hostile" ? "with" : "even without"} the policy`, () =>
    visit(
      name,
      async (page) => {
        await shows(page, "h1", /^hostile<b>$/);
        await shows(page, "[aria-labelledby=attention]", /<script>ran=1/);
        await shows(page, "[aria-labelledby=at-work]", /<img\/src=holder.png.*src\/<b>.*<script>ran=1/s);
        await inspect(page, "hostile");
        for (const id of ["BL-2", "BL-1"]) {
          await page.keyboard.press("Escape");
          await page.locator(`.card[data-item=${id}]`).click();
          await shows(page, "dialog", /<script>ran=1/);
          await inspect(page, `hostile-${id}`);
          assert.equal(await page.locator("body :is(img, svg, iframe, style, meta, b, i, u)").count(), 0);
          assert.equal(await page.locator("script").count(), 2);
        }
        const links = await page.locator("a").evaluateAll((all) => all.map((link) => link.getAttribute("href")));
        assert.deepEqual(links, ["https://example.org/", "https://example.org/remote.png"]);
        assert.equal(await page.evaluate("typeof ran"), "undefined");
      },
      { viewport: PHONE },
    ));
}

test("the policy stops a script that got into the page", async () => {
  writeFileSync("tampered.html", readFileSync("empty.html", "utf8").replace("<main>", "<main><script>ran=1</script>"));
  const use = async (/** @type {Page} */ page) => assert.equal(await page.evaluate("typeof ran"), "undefined");
  await assert.rejects(visit("tampered", use), /Content.Security.Policy/);
});

test("with 10,000 items, no key of a search stalls the page", { skip: isFirefox && "it has no timer" }, (context) =>
  visit("large", async (page) => {
    const tools = await page.context().newCDPSession(page);
    await tools.send("Performance.enable", { timeDomain: "threadTicks" });
    const busy = async () => {
      await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))));
      const { metrics } = await tools.send("Performance.getMetrics");
      return 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN);
    };
    await page.keyboard.press("/");
    let longest = 0;
    for (const key of "slow t9876x") {
      const before = await busy();
      await page.keyboard.type(key);
      longest = Math.max(longest, (await busy()) - before);
    }
    context.diagnostic(`the slowest key took ${longest.toFixed(0)} ms`);
    assert.ok(longest > 0 && longest < STALL);
    assert.deepEqual(await cards(page), ["BL-09876"]);
    await page.getByRole("button", { name: "Clear" }).click();
    await inspect(page, "large");
    await page.locator(".column[data-status=ready]").getByRole("button", { name: "Show 100 more" }).click();
    assert.equal(await page.locator(".column[data-status=ready] .card").count(), 108);
  }),
);
