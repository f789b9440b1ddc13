package redact

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
)

// span is the part text[start:end] of a text.
type span struct{ start, end int }

// form is a credential that can be recognised by its format. The first group of pattern is what to hide.
type form struct {
	// markers make the search quick: the pattern is only tried on a text that has one of them.
	markers []string
	pattern *regexp.Regexp
	// confirms is a further test of what the pattern has found. It may be nil. always.holds accepts any value that is not a
	// placeholder such as ${PASSWORD}, a switch or a small number.
	confirms func(found string) bool
}

var forms = []form{
	{
		// Without its last line, the key has been cut short.
		markers: []string{"PRIVATE KEY"},
		pattern: regexp.MustCompile(
			`(?s)(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:.*?-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----|[\s\w+/=\\]*))`),
	},
	// This is "-----BEGIN" in base64.
	{markers: []string{"LS0tLS1CRUdJTi"}, pattern: regexp.MustCompile(`(LS0tLS1CRUdJTi[A-Za-z0-9+/]+=*)`), confirms: isEncodedKey},
	// A JSON Web Token.
	{markers: []string{"eyJ"}, pattern: regexp.MustCompile(`(eyJ[\w-]{8,}\.[\w-]*(?:\.[\w-]+){1,3})`)},
	{
		// A short plain word after "bearer" is prose, as in "bearer token".
		markers:  []string{"Bearer ", "bearer ", "BEARER "},
		pattern:  regexp.MustCompile(`(?i)\bbearer +([\w.~+/-]{5,}[\w~+/-]=*)`),
		confirms: func(found string) bool { return !isWords(found) || len(found) >= 20 },
	},
	{markers: []string{"Basic ", "basic "}, pattern: regexp.MustCompile(`(?i)\bbasic +([A-Za-z0-9+/]{8,}=*)`), confirms: isEncodedLogin},
	{
		// The address of a database as Go's MySQL driver writes it.
		markers:  []string{"@tcp(", "@unix("},
		pattern:  regexp.MustCompile(`[\w.-]+:(\S+)@(?:tcp|unix)\(`),
		confirms: always.holds,
	},
	{
		// The tokens and keys of GitHub, GitLab, Slack, Stripe, Vault and age.
		markers: []string{"ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xox", "k_live_", "hvs.", "AGE-SECRET-KEY-"},
		pattern: regexp.MustCompile(
			`\b((?:gh[posu]_|github_pat_|glpat-|xox[abpr]-|[sr]k_live_|hvs\.|AGE-SECRET-KEY-)[\w-]{16,})`),
	},
	{markers: []string{"hooks.slack.com/"}, pattern: regexp.MustCompile(`hooks\.slack\.com/services/([\w/]+)`)},
	{
		// Anyone who has a signed URL can use it.
		markers: []string{"sig=", "ignature="},
		pattern: regexp.MustCompile(`[?&;](?:sig|(?:X-\w+-)?[Ss]ignature)=([^\s&;"'<]+)`),
	},
	{
		markers:  []string{"jdbc:oracle:"},
		pattern:  regexp.MustCompile(`jdbc:oracle:\w+:[\w.-]+/(\S+)@`),
		confirms: always.holds,
	},
	{
		markers:  []string{"PASSWORD '", "password '", "IDENTIFIED ", "identified "},
		pattern:  regexp.MustCompile(`(?i)\b(?:password|identified(?: with \w+)? by) +'([^'\n]+)'`),
		confirms: always.holds,
	},
	// An entry of a .netrc file.
	{markers: []string{"machine "}, pattern: regexp.MustCompile(`\bmachine +\S+\s+login +\S+\s+password +(\S+)`), confirms: always.holds},
	// These programs take a password after a flag that means something else to others.
	afterFlag(`-p`, "mysql", "mariadb"),
	afterFlag(`-p +`, "sshpass", "mongo", "docker login", "registry login"),
	afterFlag(`-a +`, "redis-cli", "valkey-cli"),
	afterFlag(`(?:-u *|--user[= ])["']?[^\s:]*:`, "curl", "etcdctl"),
}

// endsInPassword reports whether the last word of a command has a password in it.
func endsInPassword(command []string) bool {
	line := strings.Join(command, " ")
	lastWord := len(line) - len(command[len(command)-1])
	return slices.ContainsFunc(credentialsByForm(line), func(s span) bool { return s.start >= lastWord })
}

// afterFlag returns the form of a password that follows a flag in the command line of one of the programs. flag is a regular expression.
func afterFlag(flag string, programs ...string) form {
	// This matches the program, and then up to 200 characters of the same command. A backslash continues a line.
	command := `\b(?:` + strings.Join(programs, "|") + `)\w*(?: (?:[^\n|;&]|\\\n){0,200}?)?? `
	return form{markers: programs, pattern: regexp.MustCompile(command + flag + `["']?([^\s"';]+)`), confirms: always.holds}
}

func isEncodedKey(found string) bool { return strings.Contains(decoded(found), "PRIVATE KEY") }

var login = regexp.MustCompile(`^[!-~]*:[ -~]+$`)

func isEncodedLogin(found string) bool { return login.MatchString(decoded(found)) }

// decoded returns as much of a text in base64 as can be read.
func decoded(encoded string) string {
	content, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=")) // a text that was cut short still has a start
	return string(content)
}

// markersByStart has the markers of all forms by their first byte.
var markersByStart = func() (table [256][]string) {
	for _, f := range forms {
		for _, marker := range f.markers {
			table[marker[0]] = append(table[marker[0]], marker)
		}
	}
	return table
}()

// hasMarker reports whether a text has a marker of any form. It reads the text only once, since it runs on each string of a recording.
func hasMarker(text string) bool {
	for i := range len(text) - 1 {
		for _, marker := range markersByStart[text[i]] {
			if text[i+1] == marker[1] && strings.HasPrefix(text[i:], marker) {
				return true
			}
		}
	}
	return false
}

// credentialsByForm finds the credentials that need no name beside them.
func credentialsByForm(text string) (spans []span) {
	if !hasMarker(text) {
		return nil
	}
	for _, f := range forms {
		if !slices.ContainsFunc(f.markers, func(marker string) bool { return strings.Contains(text, marker) }) {
			continue
		}
		for _, at := range f.pattern.FindAllStringSubmatchIndex(text, -1) {
			if f.confirms == nil || f.confirms(text[at[2]:at[3]]) {
				spans = append(spans, span{at[2], at[3]})
			}
		}
	}
	return spans
}

// port matches what follows the colon in host:8080/path, in host:1433;user=name and in a:9092,b:9092. A password can also have a comma
// or a semicolon after its first digits, so there a setting or another host must follow.
var port = regexp.MustCompile(`^\d+(?:[/?]|;[\w.]+=|,[\w.-]+[:/,])`)

// inURL finds the password of the URL whose "://" ends at start, or a token in the place of its user.
// It does not use net/url, since a message mostly quotes a URL because that could not be parsed.
// A reference to a password, such as ${PASSWORD}, does not count.
func inURL(text string, start int) (password span, found bool) {
	const maxURL = 2048
	rest := text[start:min(len(text), start+maxURL)]
	if end := strings.IndexAny(rest, " \t\r\n\""); end >= 0 {
		rest = rest[:end]
	}
	end := strings.IndexByte(rest, '@')
	if uncut := strings.TrimRight(rest, ".…"); end < 0 && startsWithEllipsis(rest[len(uncut):]) {
		// The URL has been cut short, perhaps in its password.
		user, secret, _ := strings.Cut(uncut, ":")
		isPassword := !strings.ContainsAny(user, "/[?") && !isNumber(secret) && !port.MatchString(secret) && !reference.MatchString(secret)
		return span{start + len(user) + 1, start + len(uncut)}, isPassword
	}
	// The @ of an image's digest does not end a login.
	if end < 0 || strings.HasPrefix(rest[end:], "@sha256:") {
		return span{}, false
	}
	// A password can have an @ and a slash of its own. The host comes after the last one.
	host := rest[end:]
	if after := strings.IndexAny(host, "?,;"); after >= 0 {
		host = host[:after]
	}
	host, _, _ = strings.Cut(host, "://")
	end += strings.LastIndexByte(host, '@')
	user, secret, hasPassword := strings.Cut(rest[:end], ":")
	switch {
	// The @ is in the path or the query, and what comes before it is a host.
	case strings.ContainsAny(user, "/[?"), port.MatchString(secret):
		return span{}, false
	case !hasPassword:
		return span{start, start + end}, looksRandom(user)
	}
	return span{start + len(user) + 1, start + end}, secret != "" && !reference.MatchString(secret)
}
