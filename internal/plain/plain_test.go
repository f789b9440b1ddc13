package plain

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"
)

var hostile = []string{"", "-a", "a b", "it's", `"\`, "$(echo x)`echo x`;*~!", "a=b", "line\nbreak'\x1b[2J",
	"\u009b\u202e\x7f\U000e0001", "é漢"}

func TestShellWordsStayLiteral(t *testing.T) {
	command := Shell(append([]string{"printf", `%s\0`}, hostile...)...)
	out, err := exec.CommandContext(t.Context(), "bash", "-c", command).Output()
	if want := strings.Join(hostile, "\x00") + "\x00"; err != nil || string(out) != want || strings.ContainsFunc(command, isUnprintable) {
		t.Errorf("%s printed %q (%v)", command, out, err)
	}
}

func TestEscapes(t *testing.T) {
	if got, want := Text("é\x1b[2J\n\u009b\u202e\xff"), `é\x1b[2J\n\u009b\u202e\ufffd`; got != want {
		t.Errorf("%s, want %s", got, want)
	}
	for _, text := range hostile {
		encoded, _ := json.Marshal(text)
		var decoded string
		if safe := JSON(string(encoded)); json.Unmarshal([]byte(safe), &decoded) != nil || decoded != text ||
			strings.ContainsFunc(safe, isUnprintable) {
			t.Errorf("%q became %s", text, safe)
		}
	}
}

func TestDuration(t *testing.T) {
	for written, want := range map[string]string{
		"-1s": "0s", "400ms": "0.4s", "33s": "33s", "97s": "97s", "6m22s": "6m22s", "21m34s": "22m", "3h20m": "3h20m", "187h": "7d19h",
		"2496h": "104d",
	} {
		if d, _ := time.ParseDuration(written); Duration(d) != want {
			t.Errorf("%s reads %s, want %s", written, Duration(d), want)
		}
	}
}
