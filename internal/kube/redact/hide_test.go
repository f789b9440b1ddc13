package redact

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// marked splits a text in which « and » are around what is to be hidden.
func marked(text string) (input, want string) {
	input = strings.NewReplacer("«", "", "»", "").Replace(text)
	for {
		before, rest, found := strings.Cut(text, "«")
		want += before
		if !found {
			return input, want
		}
		want += "#"
		_, text, _ = strings.Cut(rest, "»")
	}
}

func withoutNumbers(text string) string { return hiddenForm.ReplaceAllString(text, "#") }

func wantHidden(t *testing.T, r *Redactor, texts ...string) {
	t.Helper()
	for _, text := range texts {
		input, want := marked(text)
		hidden := Hide(r, input)
		if got := withoutNumbers(hidden); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if twice := Hide(r, hidden); twice != hidden {
			t.Errorf("%q became %q the second time", hidden, twice)
		}
	}
}

func TestCredentialsInText(t *testing.T) {
	wantHidden(t, &Redactor{},
		`cannot parse "postgres://orders:«plum-otter»@db:5432/orders": invalid port`,
		"redis://:«p@ss/word»@cache/0, amqp://guest:«guest»@a,amqp://b",
		"https://«0a1b2c3d4e5f6a7b8c9d»@git.example.com/shop.git",
		"cut short: postgres://orders:«plu»... and http://web:80... and http://web:8080/a...",
		"dial app:«otter»@tcp(db:3306)/shop",
		"https://example.com/hook?access_token=«otter»&page=2",
		"host=db password=«plum,otter» sslmode=require",
		"Server=db;Password=«plum-otter»;User Id=app",
		`level=error msg="login failed" token="«plum otter»" attempt=3`,
		`sent {"user":"app","clientSecret":"«plum\"otter»"}`,
		`body="{\"password\":\"«otter»\"}"`,
		`invalid value: EnvVar{Name:"DB_PASSWORD", Value:"«otter»"}, EnvVar{Name:"MODE", Value:"fast"}`,
		"got map[password:«otter-17» user:app]",
		"wrong password: «Tr!cky»",
		"run --db-password «otter» --api-key=«finch» --verbose",
		"db:\n  password: «plum otter»\n  host: db\n",
		"db.password = «otter»\nlevel = info\n",
		"export API_TOKEN=«otter»\n",
		"token: |\n  «plum\n  otter»\nlevel: info\n",
		"token: |\n  «plum\n\n  otter»\n\nlevel: info\n",
		"postgres://app:«42;Xk9qLm»@db/prod, postgres://app:«7,otter»@db",
		"sqlserver://db:1433;user=app@corp and kafka://a:9092,b:9092/@topic",
		"env:\n- name: PGPASSWORD\n  value: «otter»\n- name: PGHOST\n  value: db\n",
		"<password>«otter»</password>",
		"maxmemory 1gb\nrequirepass «otter»\n",
		"[OUTPUT]\n    HTTP_User app\n    HTTP_Passwd «otter»\n",
		"machine git.example.com login app password «otter»",
		"mysqldump -h db -uroot -p«otter» shop; mysql -p«finch» -P3306",
		"redis-cli -h cache -a «otter» ping && sshpass -p '«finch»' ssh -p 22 db",
		"curl -s \\\n  -u admin:«otter» http://web/",
		"ALTER USER app WITH PASSWORD '«plum otter»'; CREATE USER app IDENTIFIED BY '«finch»'",
		"https://shop.example.com/a?sv=2024&sig=«otter%3D»&sp=r and ?X-Amz-Signature=«0a1b»",
		"jdbc:oracle:thin:scott/«otter»@db:1521/shop",
		"REDISCLI_AUTH=«otter17»",
		"Authorization: Bearer «a1b2.c3d4»",
		"Authorization: Basic «YXBwOm90dGVy»",
		"expired: «eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.c2ln».",
		"key «-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----» is bad",
		"«-----BEGIN PRIVATE KEY-----\nMIIE»...",
		"key «LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk1JSUU=»",
		"pushed with «ghp_"+strings.Repeat("a", 36)+"»",
	)
}

func TestOrdinaryTextStays(t *testing.T) {
	wantHidden(t, &Redactor{},
		`secret "db-login" not found`,
		`failed to get secret: "db-login", key: password`,
		"cannot get token: connection refused",
		"cannot refresh token: x509: certificate has expired",
		"invalid bearer token, basic authentication failed",
		"couldn't find key password in Secret shop/db-login",
		"http://web:8080/users/a@example.com and ssh://git@example.com/shop",
		"docker://nginx:1.27@sha256:0a1b and oci://example.com/chart:1.0@sha256:0a1b",
		"pulling example.com/refresh-token:v1.2-alpine",
		"postgres://app:$(DB_PASSWORD)@db and password=${PASSWORD}",
		"--token-file=/var/run/token --tls-private-key=/certs/tls.key --secret=shop/tls --use-token true",
		"system:serviceaccount:token:reader-2",
		"mysql -p$MYSQL_PASSWORD --port 3306; mkdir -p /data; curl -u app:${PASSWORD} web; PROXY_AUTH=basic",
		"login failed\npassword has expired\ntoken expired\n",
		"secretName: db-login\nexistingSecret: db-login\npasswordKey: db-password\ntopologyKey: zone\nmax_tokens: 4096\n",
		"-----BEGIN CERTIFICATE-----\nMIIE\n-----END CERTIFICATE-----",
	)
}

func TestPlacesInAnObject(t *testing.T) {
	for _, spec := range []string{
		`{"env":[{"name":"DB_PASSWORD","value":"«postgres»"},{"name":"DB_USER","value":"postgres"}]}`,
		`{"env":[{"value":"«a-1»","name":"STRIPE_KEY"}]}`,
		`{"env":[{"name":"TOKEN","valueFrom":{"secretKeyRef":{"name":"login","key":"token"}}},{"name":"TLS_SECRET","value":"web-tls"}]}`,
		`{"args":["--password","«otter»","--token","--level","info","--api-key=«finch»"]}`,
		`{"command":["mysql","-uroot","«-potter»","shop"],"args":["curl","-u","«app:otter»","http://web"]}`,
		`{"auth":{"adminPassword":"«otter»\n","apiKeys":["«a»"],"password":{"value":"«finch»"},"SECRET_KEY_BASE":"«wren»"}}`,
		`{"secret":"db-login","passwordSecret":"db-login","secretKey":"password"}`,
		`{"imagePullSecrets":["registry"],"clientSecret":"«otter»"}`,
		`{"key":"«0a1b2c3d4e5f6a7b»","publicKey":"7b6a5f4e3d2c1b0a","automountServiceAccountToken":false,"tokenTTL":"1h"}`,
		`{"checksum/secret":"0a1b2c3d4e5f6a7b","env":[{"name":"STAKATER_LOGIN_SECRET","value":"0a1b2c3d4e5f6a7b"}]}`,
		`{"copy":"{ \"password\": \"«otter»\", \"level\": 1 }"}`,
		`{"manifest":{"stringData":{"a":"«otter»"}},"secretTemplate":{"data":{"a":"«b3R0ZXI=»"}},"data":{"a":"kept"}}`,
		`{"managedFields":[{"fieldsV1":{"f:password":{},"f:urls":{"v:\"db://a:«otter»@db\"":{}}}}]}`,
	} {
		input, want := marked(spec)
		var r Redactor
		o := observe(t, &r, false, `{"apiVersion":"a.io/v1","kind":"Thing","metadata":{"name":"t"},"spec":%s}`, input)
		if got := withoutNumbers(Hide(&r, o).Get("spec").Raw); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func learnSecret(t *testing.T, r *Redactor, stringData string) {
	t.Helper()
	observe(t, r, false, `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"s"},"stringData":%s}`, stringData)
}

func TestValuesOfSecretsInText(t *testing.T) {
	var r Redactor
	learnSecret(t, &r, `{"a":"amber-finch-2291","b":"Tr!cky pass","c":"two\nlines","d":"marlin","pin":"4711","e":"Q!7",`+
		`"url":"db://app:wren-17@db","username":"orders","host":"db.shop.svc","port":"5432","ssl":"true","password":"admin"}`)
	wantHidden(t, &r,
		"x«amber-finch-2291»y, but amber-finch-3000",
		"cut short: «amber-fi»...",
		"in a URL: ?p=«Tr%21cky+pass» and /«Tr%21cky%20pass»",
		"encoded: «YW1iZXItZmluY2gtMjI5MQ==», with a user: «YXBwOmFtYmVyLWZpbmNoLTIyOTE=»",
		`quoted: "«two\nlines»", joined: «two lines»`,
		`«marlin» is wrong, and so are «4711» and "«Q!7»".`,
		"between «Q!7» and none",
		"marlins, marlin-7 and 47110 are other words",
		"only the password of the URL: «wren-17»",
		"cannot reach «db.shop.svc», nor db.shop.svc.example.com",
		"true: admin cannot read orders on port 5432",
	)
}

func TestAFindingHidesInItsSentencesWhatItHidesInItsFields(t *testing.T) {
	var r Redactor
	changes := []report.Change{{From: value.Raw(`"admin"`), To: value.Raw(`"otter"`)}, {To: value.Raw(`"admin"`)}}
	finding := report.Finding{
		Object:   report.ObjectRef{Kind: "Deployment", Name: "web"},
		Path:     `.env[name="DB_PASSWORD"].value`,
		Message:  "it goes from admin to otter",
		Evidence: report.Evidence{Recent: changes},
		Fixes:    []report.Fix{{Summary: "Set it.", Command: "set otter"}, {Summary: "Look.", Command: "get web"}},
	}
	original := value.Encode(finding)
	hidden := Hide(&r, finding)
	got := fmt.Sprintf("%s; %s; %v", hidden.Message, hidden.Evidence.Recent[1].To, hidden.Fixes)
	want := `it goes from <hidden 1> to <hidden 2>; "<hidden 1>"; [{Set it. ` + commandLeftOut + `    false} {Look.  get web  false}]`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if value.Encode(finding) != original {
		t.Error("the argument was changed")
	}
}

func TestAValueIsHiddenWhereItsPathHasLostTheName(t *testing.T) {
	var r Redactor
	observe(t, &r, false, `{"apiVersion":"a.io/v1","kind":"Thing",`+
		`"spec":{"env":[{"name":"PASSWORD","value":"otter"}],"args":["--token","wren"]}}`)
	for path, text := range map[string]string{".spec.env[0].value": `"«otter»"`, ".spec.args": `"«wren»"`, ".spec.animal": `"otter"`} {
		input, want := marked(text)
		if got := withoutNumbers(string(Hide(&r, report.FieldChange{Path: path, To: value.Raw(input)}).To)); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestANameStaysAlthoughASecretHasIt(t *testing.T) {
	var r Redactor
	learnSecret(t, &r, `{"a":"orders-primary"}`)
	write := report.Write{Object: report.ObjectRef{Kind: "Pod", Name: "orders-primary-0"}, Message: "Started orders-primary-0"}
	if got := Hide(&r, write); got.Message != write.Message || got.Object != write.Object {
		t.Errorf("%+v", got)
	}
}

func TestAnErrorKeepsItsCause(t *testing.T) {
	err := Hide(&Redactor{}, fmt.Errorf("db://app:otter@db: %w", io.EOF))
	if err.Error() != "db://app:<hidden 1>@db: EOF" || !errors.Is(err, io.EOF) {
		t.Error(err)
	}
}

func TestHidingAgainGivesWhatHidingLaterWould(t *testing.T) {
	var r Redactor
	const url = "db://app:wren-17@db/orders"
	settings := observe(t, &r, false, `{"apiVersion":"v1","kind":"ConfigMap","data":{"a":%q,"b":"amber-finch-2"}}`, url)
	seen := &object.Observation{Object: settings}
	early := Hide(&r, seen)
	learnSecret(t, &r, `{"a":"`+url+`","b":"amber-finch-2"}`)
	again, late := HideAgain(&r, early).Object.JSON, Hide(&r, seen).Object.JSON
	if again != late || strings.Contains(again, "amber") {
		t.Errorf("again %s\nlate  %s", again, late)
	}
}

func TestTheNumbersOfARecordingGoToNoOtherValue(t *testing.T) {
	var r Redactor
	observe(t, &r, false, complaint, "bad login <hidden 4>")
	if got := Hide(&r, "password=otter"); got != "password=<hidden 5>" {
		t.Error(got)
	}
}

func TestAManifestWithoutItsKindIsASecretWhereTheLiveObjectHasOne(t *testing.T) {
	var r Redactor
	parcel := func(kind string) string {
		o, err := object.Parse(`{"apiVersion":"a.io/v1","kind":"Parcel",` +
			`"spec":{"in":{` + kind + `"data":{"a":"b3R0ZXI="}},"data":{"a":"x"}}}`)
		if err != nil {
			t.Fatal(err)
		}
		return r.Object(o).Get("spec").Raw
	}
	parcel(`"kind":"Secret",`)
	if got := parcel(""); got != `{"in":{"data":{"a":"<value 1>"}},"data":{"a":"x"}}` {
		t.Error(got)
	}
}

func TestAReleaseHidesWhatTakesThePlaceOfACredential(t *testing.T) {
	var r Redactor
	var release Release
	release.AddSecrets("amber-finch")
	file := report.Difference{Live: value.Raw(`"host=alpha\nkey=amber-finch\n"`), After: value.Raw(`"host=bravo\nkey=new-wren\n"`)}
	member := report.Finding{Object: report.ObjectRef{Name: "member"}, Evidence: report.Evidence{Values: []report.Difference{file}}}
	other := report.Finding{Object: report.ObjectRef{Name: "other"}, Message: "new-wren"}
	r.Cover(member.Object, &release)
	got := Hide(&r, report.Report{Findings: []report.Finding{member, other}}).Findings
	if after := string(got[0].Evidence.Values[0].After); after != `"host=bravo\nkey=<hidden 2>\n"` || got[1].Message != other.Message {
		t.Errorf("%s, %s", after, got[1].Message)
	}
}

func FuzzHide(f *testing.F) {
	for _, seed := range []string{`a://b:c@d password="x`, "token: |\n x", `{"name":"token","value":["--pwd","a"]}`, `<pwd>= '\`, "{0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var r Redactor
		o := observe(t, &r, false, `{"apiVersion":"v1","kind":"ConfigMap","data":{"a":%s}}`, value.Quote(text))
		Hide(&r, text)
		Hide(&r, object.Write{Request: text})
		Hide(&r, report.Field{Path: text, Value: value.Raw(`"a"`)})
		if hidden := Hide(&r, o).JSON; value.Decode(hidden) == nil {
			t.Errorf("%q gives invalid JSON: %s", text, hidden)
		}
	})
}

func TestAStreamOfFieldsIsHiddenAsItIsRead(t *testing.T) {
	field := func(path, text string) []report.Field {
		return []report.Field{{Path: path, Value: value.Raw(value.Quote(text))}}
	}
	stream := slices.Values([][]report.Field{
		field(".data.password", "plum-otter-42"), field(".data.url", "postgres://orders:plum-otter-42@db"), field(".data.level", "info"),
	})
	var got []string
	for part := range Hide(&Redactor{}, report.Report{FieldStream: stream}).FieldStream {
		got = append(got, value.Text(string(part[0].Value)))
	}
	if want := []string{"<hidden 1>", "postgres://orders:<hidden 1>@db", "info"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARepeatedValueIsHiddenEachTime(t *testing.T) {
	input, want := marked(`{"name":"DB_PASSWORD","value":"«plum-otter»","value":"«finch-wren»"}`)
	if got := withoutNumbers(string(Hide(&Redactor{}, json.RawMessage(input)))); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAClientKeepsTheNameOfItsServiceAccount(t *testing.T) {
	r := &Redactor{}
	secret, _ := object.Parse(`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"s"},"stringData":{"user":"shop-operator"}}`)
	r.Learn(secret)
	client := report.Client{Name: "ops:shop-operator", User: "system:serviceaccount:ops:shop-operator"}
	if got := Hide(r, report.Report{Clients: []report.Client{client}}).Clients[0].Name; got != client.Name {
		t.Errorf("got %q", got)
	}
}
