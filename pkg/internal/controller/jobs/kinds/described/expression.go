package described

import (
	"fmt"
	"maps"
	"reflect"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	allot "allot.dev/allot/apis/allot/v1alpha1"
)

// costLimit bounds one evaluation, in CEL's units of about one operation. All jobs share one loop, so a
// slow expression would hold up the rest.
const costLimit = 100_000

// scope holds the values of an expression's variables.
type scope map[string]any

func (s scope) with(name string, value any) scope {
	s = maps.Clone(s)
	s[name] = value
	return s
}

var baseEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.OptionalTypes(), ext.Strings(ext.StringsVersion(2)), ext.Math(ext.MathVersion(1)), ext.Bindings(),
		cel.Variable("object", cel.DynType), cel.Variable("conditions", cel.MapType(cel.StringType, cel.DynType)),
	)
})

// The variables that some expressions have beyond those of the base environment.
var (
	itemVariable = cel.Variable("item", cel.DynType)
	nameVariable = cel.Variable("name", cel.StringType)
)

// compiler compiles one description, and collects its mistakes.
type compiler struct {
	errs     field.ErrorList
	programs map[allot.Expression]cel.Program
}

// add compiles an expression, unless it is empty.
func (c *compiler) add(path *field.Path, text allot.Expression, want *cel.Type, variables ...cel.EnvOption) {
	if text == "" {
		return
	}
	program, err := compile(string(text), want, variables)
	if err != nil {
		c.errs = append(c.errs, field.Invalid(path, field.OmitValueType{}, err.Error()))
	}
	c.programs[text] = program
}

func compile(text string, want *cel.Type, variables []cel.EnvOption) (cel.Program, error) {
	env, err := baseEnvironment()
	if err != nil {
		return nil, err
	}
	env, err = env.Extend(variables...)
	if err != nil {
		return nil, err
	}

	tree, issues := env.Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		at := first.Location
		return nil, fmt.Errorf("line %d, column %d: %s", at.Line(), at.Column()+1, first.Message)
	}
	if got := tree.OutputType(); got.Kind() != want.Kind() && got.Kind() != cel.DynKind {
		return nil, fmt.Errorf("gives %s, but must give %s", got, want)
	}
	return env.Program(tree, cel.CostLimit(costLimit), cel.EvalOptions(cel.OptOptimize))
}

// evaluate returns an expression's value, or the fallback if it is empty or fails.
func evaluate[T bool | int64 | string | map[string]any](
	k *Kind, text allot.Expression, variables scope, fallback T,
) (T, error) {
	if text == "" {
		return fallback, nil
	}
	result, _, err := k.programs[text].Eval(map[string]any(variables))
	if err != nil {
		return fallback, err
	}
	value := result.Value()
	if _, wantsObject := any(fallback).(map[string]any); wantsObject {
		value, err = asJSON(result)
		if err != nil {
			return fallback, err
		}
	}
	typed, ok := value.(T)
	if !ok {
		return fallback, fmt.Errorf("got %s, not %T", result.Type().TypeName(), fallback)
	}
	return typed, nil
}

// asJSON returns a copy of the value in the types of an unstructured object.
func asJSON(value ref.Val) (any, error) {
	native, err := value.ConvertToNative(reflect.TypeFor[*structpb.Value]())
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(native)
	if err != nil {
		return nil, err
	}
	var content any
	err = json.Unmarshal(data, &content)
	return content, err
}
