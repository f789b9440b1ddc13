package probe

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const password = "hunter2-swordfish"

func (w *world) secret(content string) *corev1.Secret {
	return &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: w.meta("login"),
		Data:       map[string][]byte{"password": []byte(content)},
	}
}

func TestFailureShowsNoSecretValue(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		reconcile reconciler
		want      string
	}{
		"made anew in each pass": {func(ctx context.Context, w *world) error {
			return w.apply(ctx, w.secret(fmt.Sprint(password, w.passes)))
		}, `.data.password: "<value ~>" → "<value ~>"`},
		"patched with itself": {func(ctx context.Context, w *world) error {
			return w.Patch(ctx, w.secret(""), client.RawPatch(types.MergePatchType, []byte(`{"stringData":{"password":"`+password+`"}}`)))
		}, "patch Secret/login in test-~: 200 OK, changed nothing"},
		"quoted by a refusal": {func(ctx context.Context, w *world) error {
			patch := `[{"op":"add","path":"/metadata/labels","value":{"a":"hunter2 is no label"}}]`
			return fmt.Errorf("saving: %w", w.Patch(ctx, w.secret(""), client.RawPatch(types.JSONPatchType, []byte(patch))))
		}, "Last error: saving: (the server's message is withheld"},
		"copied into a ConfigMap": {func(ctx context.Context, w *world) error {
			login := w.secret("")
			if err := w.fetch(ctx, login); err != nil {
				return err
			}
			url := fmt.Sprintf("postgres://app:%s@db/?try=%d", login.Data["password"], w.passes)
			return w.apply(ctx, w.configMap("settings", map[string]string{"url": url}))
		}, `.data.url: "postgres://app:<hidden 1>@db/?try=`},
		"short, and the whole of a field": {func(ctx context.Context, w *world) error {
			if err := w.apply(ctx, w.secret("Q!7")); err != nil {
				return err
			}
			return w.apply(ctx, w.configMap("settings", map[string]string{"pin": []string{"Q!7", "none"}[w.passes%2]}))
		}, `.data.pin: "none" → "<hidden 1>"`},
		"in an error": {func(ctx context.Context, w *world) error {
			var all corev1.SecretList
			if err := w.List(ctx, &all, client.InNamespace(w.namespace)); err != nil {
				return err
			}
			return fmt.Errorf("%s was not accepted", all.Items[0].Data["password"])
		}, "Last error: <hidden 1> was not accepted"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			must(t, server.Client.Create(t.Context(), w.secret(password)))
			v := w.settle(test.reconcile)
			v.wantFailure(t, test.want)
			for _, secret := range []string{"hunter2", base64.StdEncoding.EncodeToString([]byte("hunter")), "Q!7"} {
				if strings.Contains(v.failure, secret) {
					t.Errorf("the failure shows %q", secret)
				}
			}
		})
	}
}
