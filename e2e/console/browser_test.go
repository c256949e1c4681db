package console_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/e2e/e2etest"
)

// device is a screen, and whether its browser runs scripts.
type device struct {
	name          string
	width, height int
	scheme        string
	scripts       bool
}

var desktop, phone = device{"desktop", 1120, 640, "light", true}, device{"phone", 375, 700, "dark", false}

// tab is a page in Chromium, used as a person would: by the words on it, with the mouse and the keyboard.
type tab struct {
	device
	t    *testing.T
	page *rod.Page
}

func chromium(t *testing.T) string {
	program := os.Getenv("OODA_TEST_CHROMIUM")
	if program == "" {
		t.Skip("set OODA_TEST_CHROMIUM to the path of Chromium")
	}
	return program
}

func newTab(t *testing.T, d device) *tab {
	process := launcher.New().Bin(chromium(t)).Leakless(false).NoSandbox(os.Geteuid() == 0). // as root it starts no other way
													Set("disable-gpu").Set("disable-quic").Set("disable-component-update").Set("hide-scrollbars")
	address, err := process.Launch()
	require.NoError(t, err)
	t.Cleanup(func() {
		process.Kill()
		process.Cleanup()
	})
	browser := rod.New().ControlURL(address).NoDefaultDevice()
	require.NoError(t, browser.Connect())
	page, err := browser.Page(proto.TargetCreateTarget{})
	require.NoError(t, err)
	require.NoError(t, proto.EmulationSetDeviceMetricsOverride{Width: d.width, Height: d.height, DeviceScaleFactor: 1}.Call(page))
	require.NoError(t, proto.EmulationSetScriptExecutionDisabled{Value: !d.scripts}.Call(page))
	b := &tab{d, t, page}
	b.setScheme(d.scheme)
	return b
}

func (b *tab) setScheme(scheme string) {
	require.NoError(b.t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(b.page))
}

// ask evaluates an expression that gives a string. That is empty while the page is being replaced.
func (b *tab) ask(format string, args ...any) string {
	reply, err := proto.RuntimeEvaluate{Expression: fmt.Sprintf(format, args...), ReturnByValue: true}.Call(b.page)
	if err != nil || reply.Result.Type != proto.RuntimeRemoteObjectTypeString {
		return ""
	}
	return reply.Result.Value.Str()
}

// leave does something that loads another page, and waits for that.
func (b *tab) leave(action func()) {
	b.t.Helper()
	b.ask(`document.documentElement.dataset.left = "yes"`)
	action()
	e2etest.Eventually(b.t, "the next page has loaded", func() bool {
		return b.ask(`document.documentElement.dataset.left ?? document.readyState`) == "complete"
	})
}

func (b *tab) open(address string) {
	b.leave(func() {
		_, err := proto.PageNavigate{URL: address}.Call(b.page)
		require.NoError(b.t, err)
	})
}

func (b *tab) reload() {
	var address string
	e2etest.Eventually(b.t, "the page has an address", func() bool {
		address = b.ask(`location.href`)
		return address != ""
	})
	b.open(address)
}

func (b *tab) text() string { return b.ask(`document.body.innerText`) }

func (b *tab) shows(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		assert.Contains(b.t, b.text(), text)
	}
}

// comesToShow waits for a page to update itself, which without scripts takes a reload.
func (b *tab) comesToShow(text string) {
	b.t.Helper()
	e2etest.Eventually(b.t, "the page shows "+text, func() bool {
		if !b.scripts {
			b.reload()
		}
		return strings.Contains(b.text(), text)
	})
}

// click presses the mouse on the control with some words, once nothing covers it.
func (b *tab) click(words string) {
	b.t.Helper()
	b.press(words, 1)
}

// press is the nth click of a quick series.
func (b *tab) press(words string, nth int) {
	b.t.Helper()
	var at proto.Point
	e2etest.Eventually(b.t, words+" can be clicked", func() bool {
		return json.Unmarshal([]byte(b.ask(`{
			const control = [...document.querySelectorAll("a, button, summary, label")].find((c) => c.checkVisibility() && c.innerText.startsWith(%q) && c.innerText.endsWith("…") === %t);
			control.scrollIntoView({block: "nearest"});
			const box = control.getClientRects()[0], x = box.x + box.width / 2, y = box.y + box.height / 2;
			control.contains(document.elementFromPoint(x, y)) ? JSON.stringify({x, y}) : "";
		}`, words, strings.HasSuffix(words, "…"))), &at) == nil
	})
	require.NoError(b.t, b.page.Mouse.MoveTo(at))
	require.NoError(b.t, b.page.Mouse.Click(proto.InputMouseButtonLeft, nth))
}

func (b *tab) follow(words string) {
	b.t.Helper()
	b.leave(func() { b.click(words) })
}

func (b *tab) fill(label, text string) {
	b.click(label)
	require.NoError(b.t, proto.InputInsertText{Text: text}.Call(b.page))
}

// inspect checks what every page must hold to. With OODA_TEST_SCREENSHOTS set to a folder, it saves the page there, light and dark.
func (b *tab) inspect(name string) {
	b.t.Helper()
	assert.Equal(b.t, "true", b.ask(`String(document.documentElement.scrollWidth <= innerWidth)`), "%s fits the screen", name)
	assert.Equal(b.t, "0", b.ask(`String(document.images.length)`), "markup on %s stays text", name)
	assert.Equal(b.t, "0px", b.ask(`getComputedStyle(document.body).marginTop`), "the policy of %s lets its style in", name)
	folder := os.Getenv("OODA_TEST_SCREENSHOTS")
	if folder == "" {
		return
	}
	b.ask(`scrollTo(0, 0)`)
	for _, scheme := range []string{"light", "dark"} {
		b.setScheme(scheme)
		b.save(filepath.Join(folder, fmt.Sprintf("%s-%s-%s.png", b.name, scheme, name)), true)
	}
	b.setScheme(b.scheme)
}

func (b *tab) save(file string, whole bool) {
	request := proto.PageCaptureScreenshot{}
	if whole {
		metrics, err := proto.PageGetLayoutMetrics{}.Call(b.page)
		require.NoError(b.t, err)
		request.CaptureBeyondViewport = true
		request.Clip = &proto.PageViewport{Width: float64(b.width), Height: metrics.CSSContentSize.Height, Scale: 1}
	}
	shot, err := request.Call(b.page)
	require.NoError(b.t, err)
	require.NoError(b.t, os.WriteFile(file, shot.Data, 0o644))
}
