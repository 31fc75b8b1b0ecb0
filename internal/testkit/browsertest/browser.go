// Package browsertest drives a headless Chromium through its debugging pipe. The browser can reach nothing but 127.0.0.1.
package browsertest

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const patience = time.Minute

// Browser is one tab.
type Browser struct {
	// Faults has what the browser has complained of: a script's errors, and what the content security policy has blocked.
	Faults []string
	// Requests has the address of each request.
	Requests []string
	// Downloads is the folder that files are saved in.
	Downloads string

	t         testing.TB
	to, from  *os.File
	answers   *bufio.Reader
	session   string
	sent      int
	pageLoads int
}

// Start starts Chromium until the test ends.
func Start(t testing.TB) *Browser {
	t.Helper()
	commands, to, err := os.Pipe()
	require.NoError(t, err)
	from, answers, err := os.Pipe()
	require.NoError(t, err)
	profile, err := os.MkdirTemp("", "ebb-browser")
	require.NoError(t, err)
	cmd := exec.Command(program(t), "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "about:blank")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it does not start as root otherwise
	}
	cmd.ExtraFiles = []*os.File{commands, answers}
	require.NoError(t, cmd.Start())
	_, _ = commands.Close(), answers.Close()
	t.Cleanup(func() {
		_, _ = to.Close(), from.Close() // it ends with its pipe
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_, _ = cmd.Wait(), os.RemoveAll(profile)
	})
	b := &Browser{t: t, to: to, from: from, answers: bufio.NewReader(from), Downloads: t.TempDir()}
	b.call("Browser.setDownloadBehavior", params{"behavior": "allow", "downloadPath": b.Downloads})
	b.call("Browser.grantPermissions", params{"permissions": []string{"clipboardReadWrite", "clipboardSanitizedWrite"}})
	target := b.call("Target.createTarget", params{"url": "about:blank"}).TargetID
	b.session = b.call("Target.attachToTarget", params{"targetId": target, "flatten": true}).SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain+".enable", nil)
	}
	b.call("Emulation.setFocusEmulationEnabled", params{"enabled": true})
	b.Resize(1360, 900)
	return b
}

func program(t testing.TB) string {
	for _, name := range []string{"chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("Chromium not found: install it, or run .ci/tools")
	return ""
}

type params map[string]any

// result has the fields of all the answers that are read.
type result struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value json.RawMessage }
	ExceptionDetails    json.RawMessage
}

func (b *Browser) call(method string, arguments params) result {
	b.t.Helper()
	b.sent++
	command := params{"id": b.sent, "method": method}
	if arguments != nil {
		command["params"] = arguments
	}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	text, err := json.Marshal(command)
	require.NoError(b.t, err)
	_, err = b.to.Write(append(text, 0))
	require.NoError(b.t, err)
	for {
		if id, answer := b.receive(); id == b.sent {
			return answer
		}
	}
}

// receive returns 0 for an event.
func (b *Browser) receive() (id int, answer result) {
	b.t.Helper()
	require.NoError(b.t, b.from.SetReadDeadline(time.Now().Add(patience)))
	text, err := b.answers.ReadBytes(0)
	require.NoError(b.t, err, "Chromium does not answer")
	var message struct {
		ID     int
		Method string
		Error  json.RawMessage
		Result result
		Params struct {
			Entry   struct{ Source, Level, Text string }
			Request struct{ URL string }
		}
	}
	require.NoError(b.t, json.Unmarshal(text[:len(text)-1], &message))
	require.Empty(b.t, string(message.Error))
	switch entry := message.Params.Entry; {
	case message.Method == "Page.loadEventFired":
		b.pageLoads++
	case message.Method == "Network.requestWillBeSent":
		b.Requests = append(b.Requests, message.Params.Request.URL)
	case message.Method == "Runtime.exceptionThrown", message.Method == "Page.javascriptDialogOpening":
		b.Faults = append(b.Faults, string(text))
	case entry.Level == "error" && entry.Source != "network": // a page may well have the status 401
		b.Faults = append(b.Faults, entry.Text)
	}
	return message.ID, message.Result
}

// Loading does something that leads to another page, and waits for that.
func (b *Browser) Loading(act func()) {
	b.t.Helper()
	before := b.pageLoads
	for act(); b.pageLoads == before; {
		b.receive()
	}
}

// Open loads a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	b.Loading(func() { b.call("Page.navigate", params{"url": url}) })
}

// Eval returns the value of a script, or of its promise.
func Eval[Value any](b *Browser, script string) (value Value) {
	b.t.Helper()
	answer := b.call("Runtime.evaluate", params{"expression": script, "returnByValue": true, "awaitPromise": true, "userGesture": true})
	require.Empty(b.t, string(answer.ExceptionDetails), script)
	require.NoError(b.t, json.Unmarshal(answer.Result.Value, &value), script)
	return value
}

// Text is what the page shows.
func (b *Browser) Text() string { return Eval[string](b, "document.body.innerText") }

// Await waits until a script is true.
func (b *Browser) Await(script string) {
	b.t.Helper()
	for limit := time.Now().Add(patience); !Eval[bool](b, script); time.Sleep(50 * time.Millisecond) {
		require.True(b.t, time.Now().Before(limit), "still not true: %s", script)
	}
}

// Press presses Tab or Enter.
func (b *Browser) Press(key string) {
	b.t.Helper()
	event := params{"type": "keyDown", "key": key, "code": key, "windowsVirtualKeyCode": 9}
	if key == "Enter" {
		event["windowsVirtualKeyCode"], event["text"] = 13, "\r"
	}
	b.call("Input.dispatchKeyEvent", event)
	event["type"] = "keyUp"
	b.call("Input.dispatchKeyEvent", event)
}

// Type types into whatever has the focus.
func (b *Browser) Type(text string) { b.call("Input.insertText", params{"text": text}) }

// TabTo presses Tab until the focus is on the control with this label.
func (b *Browser) TabTo(label string) {
	b.t.Helper()
	for range 300 {
		b.Press("Tab")
		if strings.TrimSpace(Eval[string](b, "(document.activeElement.labels?.[0] ?? document.activeElement).innerText.slice(0, 200)")) == label {
			return
		}
	}
	b.t.Fatalf("the keyboard does not reach %q in:\n%s", label, b.Text())
}

// Follow uses a link or a button by the keyboard, and waits for the page that it leads to.
func (b *Browser) Follow(label string) {
	b.t.Helper()
	b.TabTo(label)
	b.Loading(func() { b.Press("Enter") })
}

// Resize sets the size of the window.
func (b *Browser) Resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// Emulate chooses screen or print, and light or dark.
func (b *Browser) Emulate(media, scheme string) {
	b.call("Emulation.setEmulatedMedia", params{"media": media, "features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
}

// Screenshot saves the window as a PNG file.
func (b *Browser) Screenshot(path string) {
	b.t.Helper()
	require.NoError(b.t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(b.t, os.WriteFile(path, b.call("Page.captureScreenshot", nil).Data, 0o600))
}
