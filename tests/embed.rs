//! The local model: MiniLM against golden vectors, and a tiny made-up model against a plain
//! reference, broken files and a mock hub.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};
use std::{env, fs, thread};

use episodb::Embedder;
use episodb::embed::{DEFAULT_MODEL, Hub, ModelError, ModelFiles, SentenceModel, fetch};
use half::{bf16, f16};
use proptest::prelude::*;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

const WEIGHTS: &str = "model.safetensors";
const POOLING: &str = "1_Pooling/config.json";
const SENTENCE: &str = "sentence_bert_config.json";

fn embed(model: &SentenceModel, text: &str) -> Vec<f32> {
    model.embed(&[text]).unwrap().remove(0)
}

fn distance(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
}

fn unit(vector: &[f32]) -> Vec<f32> {
    let norm = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    vector.iter().map(|value| value / norm).collect()
}

fn sum(rows: &[Vec<f32>]) -> Vec<f32> {
    (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column]).sum()).collect()
}

/// Runs one test again, alone in a process with these variables. Returns true in that process.
fn in_child_process(test: &str, variables: &[(&str, &str)]) -> bool {
    if env::var_os("EPISODB_TEST_CHILD").is_some() {
        return true;
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", test]).env("EPISODB_TEST_CHILD", "1");
    for inherited in ["HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"] {
        child.env_remove(inherited);
    }
    let output = String::from_utf8(child.envs(variables.iter().copied()).output().unwrap().stdout).unwrap();
    assert!(output.contains("1 passed"), "{output}");
    false
}

/// A model whose sizes are multiples of nothing, so that every remainder in the kernels is used.
/// Its words are the letters, and its window holds ten of them.
#[derive(Clone)]
struct Tiny {
    json: BTreeMap<&'static str, Value>,
    tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
    dtype: Dtype,
}

impl Tiny {
    const HIDDEN: usize = 21;
    const HEAD: usize = 7;

    fn new() -> Self {
        let specials = ["[UNK]", "[CLS]", "[SEP]"].map(String::from);
        let vocabulary: BTreeMap<String, usize> =
            specials.into_iter().chain(('a'..='z').map(String::from)).zip(0..).collect();
        let json = BTreeMap::from([
            (
                "config.json",
                json!({"model_type": "bert", "hidden_act": "gelu", "vocab_size": 29, "type_vocab_size": 2,
                    "max_position_embeddings": 16, "hidden_size": 21, "intermediate_size": 34,
                    "num_hidden_layers": 2, "num_attention_heads": 3, "layer_norm_eps": 0.01}),
            ),
            (
                "modules.json",
                json!([{"type": "sentence_transformers.models.Transformer", "path": ""},
                    {"type": "sentence_transformers.models.Pooling", "path": "1_Pooling"}]),
            ),
            (SENTENCE, json!({"max_seq_length": 12, "do_lower_case": false})),
            (POOLING, json!({"pooling_mode_mean_tokens": true, "pooling_mode_cls_token": false})),
            (
                "tokenizer.json",
                json!({"pre_tokenizer": {"type": "BertPreTokenizer"},
                    "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
                    "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                        "max_input_chars_per_word": 100, "vocab": vocabulary}}),
            ),
        ]);

        let mut tensors = BTreeMap::new();
        let mut state = 1_u32;
        let mut add = |name: String, shape: &[usize]| {
            // Multiples of 1/128 are exact in every supported number type.
            let values = (0..shape.iter().product()).map(|_: usize| {
                state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                f32::from((state >> 24) as i8) / 128.0
            });
            tensors.insert(name, (shape.to_vec(), values.collect()));
        };
        for (table, rows) in [("word", 29), ("position", 16), ("token_type", 2)] {
            add(format!("embeddings.{table}_embeddings.weight"), &[rows, 21]);
        }
        let mut add_layer = |name: &str, shape: &[usize]| {
            add(format!("{name}.weight"), shape);
            add(format!("{name}.bias"), &shape[..1]);
        };
        add_layer("embeddings.LayerNorm", &[21]);
        for block in 0..2 {
            for (part, shape) in [
                ("attention.self.query", &[21, 21][..]),
                ("attention.self.key", &[21, 21]),
                ("attention.self.value", &[21, 21]),
                ("attention.output.dense", &[21, 21]),
                ("attention.output.LayerNorm", &[21]),
                ("intermediate.dense", &[34, 21]),
                ("output.dense", &[21, 34]),
                ("output.LayerNorm", &[21]),
            ] {
                add_layer(&format!("encoder.layer.{block}.{part}"), shape);
            }
        }
        Self { json, tensors, dtype: Dtype::F32 }
    }

    fn set(mut self, file: &str, key: &str, value: Value) -> Self {
        self.json.get_mut(file).unwrap()[key] = value;
        self
    }

    fn with_weight(mut self, value: f32) -> Self {
        self.tensors.get_mut("encoder.layer.1.intermediate.dense.weight").unwrap().1[5] = value;
        self
    }

    fn files(&self) -> Files {
        let encode = |value: &f32| match self.dtype {
            Dtype::F16 => f16::from_f32(*value).to_le_bytes().to_vec(),
            Dtype::BF16 => bf16::from_f32(*value).to_le_bytes().to_vec(),
            _ => value.to_le_bytes().to_vec(),
        };
        let data: Vec<Vec<u8>> =
            self.tensors.values().map(|(_, values)| values.iter().flat_map(encode).collect()).collect();
        let views = self.tensors.iter().zip(&data).map(|((name, (shape, _)), data)| {
            (name, TensorView::new(self.dtype, shape.clone(), data).unwrap())
        });
        let json = self.json.iter().map(|(file, value)| (*file, value.to_string().into_bytes()));
        Files(json.chain([(WEIGHTS, safetensors::serialize(views, None).unwrap())]).collect())
    }

    fn load(&self) -> SentenceModel {
        SentenceModel::from_bytes(self.files().in_memory()).unwrap()
    }

    fn refusal(&self) -> ModelError {
        SentenceModel::from_bytes(self.files().in_memory()).unwrap_err()
    }

    fn rows(&self, name: &str) -> Vec<Vec<f32>> {
        let (shape, values) = &self.tensors[name];
        values.chunks(*shape.last().unwrap()).map(<[f32]>::to_vec).collect()
    }

    fn linear(&self, name: &str, input: &[f32]) -> Vec<f32> {
        let dot = |row: &Vec<f32>| row.iter().zip(input).map(|(a, b)| a * b).sum();
        let product = self.rows(&format!("{name}.weight")).iter().map(dot).collect();
        sum(&[product, self.rows(&format!("{name}.bias")).remove(0)])
    }

    fn normed_sum(&self, name: &str, terms: &[Vec<f32>]) -> Vec<f32> {
        let input = sum(terms);
        let mean = input.iter().sum::<f32>() / Self::HIDDEN as f32;
        let variance = input.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / Self::HIDDEN as f32;
        let [weight, bias] = ["weight", "bias"].map(|part| self.rows(&format!("{name}.{part}")).remove(0));
        (0..Self::HIDDEN)
            .map(|i| (input[i] - mean) / (variance + 0.01).sqrt() * weight[i] + bias[i])
            .collect()
    }

    /// BERT as its paper writes it, a token at a time.
    fn reference(&self, ids: &[u32]) -> Vec<Vec<f32>> {
        let row =
            |table, index: usize| self.rows(&format!("embeddings.{table}_embeddings.weight")).remove(index);
        let look_up = |(position, &id): (usize, &u32)| {
            let terms = [row("word", id as usize), row("position", position), row("token_type", 0)];
            self.normed_sum("embeddings.LayerNorm", &terms)
        };
        let mut hidden: Vec<_> = ids.iter().enumerate().map(look_up).collect();
        for block in 0..2 {
            let name = |part: &str| format!("encoder.layer.{block}.{part}");
            let [queries, keys, values] = ["query", "key", "value"].map(|part| {
                let name = name(&format!("attention.self.{part}"));
                hidden.iter().map(|token| self.linear(&name, token)).collect::<Vec<_>>()
            });
            for (token, query) in hidden.iter_mut().zip(&queries) {
                let attend = |feature: usize| {
                    let head = (0..Self::HEAD).map(|offset| feature / Self::HEAD * Self::HEAD + offset);
                    let share = |key: &Vec<f32>| {
                        let score: f32 = head.clone().map(|i| query[i] * key[i]).sum();
                        (f64::from(score) / (Self::HEAD as f64).sqrt()).exp()
                    };
                    let weighted =
                        keys.iter().zip(&values).map(|(key, value)| share(key) * f64::from(value[feature]));
                    (weighted.sum::<f64>() / keys.iter().map(share).sum::<f64>()) as f32
                };
                let attended: Vec<f32> = (0..Self::HIDDEN).map(attend).collect();
                let terms = [token.clone(), self.linear(&name("attention.output.dense"), &attended)];
                let middle = self.normed_sum(&name("attention.output.LayerNorm"), &terms);
                let wide: Vec<f32> =
                    self.linear(&name("intermediate.dense"), &middle).into_iter().map(gelu).collect();
                *token = self.normed_sum(
                    &name("output.LayerNorm"),
                    &[middle, self.linear(&name("output.dense"), &wide)],
                );
            }
        }
        hidden
    }
}

/// Integrates the normal density by the midpoint rule.
fn gelu(x: f32) -> f32 {
    let step = f64::from(x) / 500.0;
    let area: f64 = (0..500).map(|i| (-((f64::from(i) + 0.5) * step).powi(2) / 2.0).exp() * step).sum();
    x * (0.5 + area / std::f64::consts::TAU.sqrt()) as f32
}

#[derive(Clone)]
struct Files(BTreeMap<&'static str, Vec<u8>>);

impl Files {
    fn in_memory(&self) -> ModelFiles {
        ModelFiles::new()
            .config(self.0["config.json"].clone())
            .modules(self.0["modules.json"].clone())
            .sentence_config(self.0[SENTENCE].clone())
            .pooling(self.0[POOLING].clone())
            .tokenizer(self.0["tokenizer.json"].clone())
            .weights(self.0[WEIGHTS].clone())
    }

    fn on_disk(&self) -> TempDir {
        let folder = tempdir().unwrap();
        fs::create_dir(folder.path().join("1_Pooling")).unwrap();
        for (file, bytes) in &self.0 {
            fs::write(folder.path().join(file), bytes).unwrap();
        }
        folder
    }
}

fn letters(count: usize) -> String {
    ('a'..='z').cycle().take(count).flat_map(|letter| [letter, ' ']).collect()
}

mod minilm {
    use super::*;

    static MODEL: LazyLock<SentenceModel> = LazyLock::new(|| SentenceModel::minilm().unwrap());

    #[test]
    #[ignore = "needs ../shared"]
    fn matches_the_golden_tokens_and_vectors() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/reward/golden/embeddings.json");
        let cases: Vec<Value> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        assert_eq!(cases.len(), 12);
        for case in cases {
            let mut text = case["text"].as_str().unwrap();
            let tokens: Vec<u32> = serde_json::from_value(case["token_ids"].clone()).unwrap();
            let vector: Vec<f32> = serde_json::from_value(case["vector"].clone()).unwrap();
            assert_eq!(MODEL.tokenize(text).unwrap()[0], tokens, "{text}");
            // The golden vector of a long text is that of its first window.
            while MODEL.tokenize(text).unwrap().len() > 1 {
                text = &text[..text.len() - 1];
            }
            assert!(distance(&embed(&MODEL, text), &vector) < 1e-5, "{text}");
        }
    }

    #[test]
    fn has_one_id_however_it_is_loaded() {
        let id = MODEL.id();
        assert_eq!((id.name(), id.dimension()), (DEFAULT_MODEL, 384));
        assert_eq!(id.fingerprint(), "61cba0b6cc834919dbf77d8a4935d473");

        let folder = tempdir().unwrap();
        assert_eq!(fetch(DEFAULT_MODEL, &folder).unwrap(), id);
        assert_eq!(SentenceModel::from_dir(&folder).unwrap().id(), id);
        let mut files = Tiny::new().files();
        for (file, bytes) in &mut files.0 {
            *bytes = fs::read(folder.path().join(file)).unwrap();
        }
        assert_eq!(SentenceModel::from_bytes(files.in_memory()).unwrap().id(), id);
    }

    #[test]
    fn puts_paraphrases_together() {
        let [query, near, far] = ["chill the tomato", "put the tomato in the fridge", "book a flight"]
            .map(|text| embed(&MODEL, text));
        assert!(distance(&query, &near) + 0.3 < distance(&query, &far));
    }

    #[test]
    fn a_vector_does_not_depend_on_its_batch_or_the_threads() {
        let texts: Vec<String> = (0..24).map(|index| letters(index * 7 % 41)).chain([letters(300)]).collect();
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let alone: Vec<_> = texts.iter().map(|text| embed(&MODEL, text)).collect();
        for threads in [1, 3] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            assert!(pool.install(|| MODEL.embed(&texts[threads..])).unwrap() == alone[threads..]);
        }
    }

    #[test]
    fn its_window_is_256_tokens() {
        let lengths =
            |count| MODEL.tokenize(&letters(count)).unwrap().iter().map(Vec::len).collect::<Vec<_>>();
        assert_eq!([lengths(1), lengths(254), lengths(255)], [vec![3], vec![256], vec![256, 256]]);
    }
}

mod computation {
    use super::*;

    #[test]
    fn mean_and_cls_pooling_match_the_reference() {
        let tiny = Tiny::new();
        let cls = tiny.clone().set(POOLING, "pooling_mode", json!("cls")).load();
        let mean = tiny.load();
        for count in [0, 1, 7, 10] {
            let ids: Vec<u32> = [1].into_iter().chain(3..3 + count as u32).chain([2]).collect();
            let hidden = tiny.reference(&ids);
            assert!(distance(&embed(&mean, &letters(count)), &unit(&sum(&hidden))) < 1e-4);
            assert!(distance(&embed(&cls, &letters(count)), &unit(&hidden[0])) < 1e-4);
        }
    }

    #[test]
    fn the_way_weights_are_stored_changes_nothing() {
        let tiny = Tiny::new();
        let prefixed = tiny.tensors.iter().map(|(name, tensor)| (format!("bert.{name}"), tensor.clone()));
        let mut models = vec![
            Tiny { dtype: Dtype::F16, ..tiny.clone() }.load(),
            Tiny { dtype: Dtype::BF16, ..tiny.clone() }.load(),
            Tiny { tensors: prefixed.collect(), ..tiny.clone() }.load(),
            SentenceModel::from_dir(tiny.files().on_disk()).unwrap(),
        ];
        for offset in 0..4 {
            let shifted: &'static [u8] = [&vec![0; offset][..], &tiny.files().0[WEIGHTS]].concat().leak();
            models.push(
                SentenceModel::from_bytes(tiny.files().in_memory().weights(&shifted[offset..])).unwrap(),
            );
        }
        let plain = tiny.load();
        assert_eq!(plain.id().name(), "local 2-layer BERT model");
        for model in models {
            assert_eq!((model.id(), embed(&model, "a b c")), (plain.id(), embed(&plain, "a b c")));
        }
    }

    #[test]
    fn whatever_changes_the_vectors_changes_the_fingerprint() {
        let models = [
            Tiny::new(),
            Tiny::new().with_weight(2.0),
            Tiny::new().set("config.json", "num_attention_heads", json!(7)),
            Tiny::new().set("config.json", "num_hidden_layers", json!(1)),
            Tiny::new().set("config.json", "layer_norm_eps", json!(0.1)),
            Tiny::new().set(POOLING, "pooling_mode", json!("cls")),
            Tiny::new().set(SENTENCE, "max_seq_length", json!(11)),
            Tiny::new().set(SENTENCE, "do_lower_case", json!(true)),
            Tiny::new().set("tokenizer.json", "pre_tokenizer", json!({"type": "WhitespaceSplit"})),
        ]
        .map(|tiny| tiny.load());
        let text = "A b, c d e f g h i j k";
        for (index, model) in models.iter().enumerate() {
            for other in &models[..index] {
                assert_ne!(embed(model, text), embed(other, text));
                assert_ne!(model.id().fingerprint(), other.id().fingerprint());
            }
        }
    }

    #[test]
    fn a_long_text_is_the_mean_of_windows_from_its_start_to_its_end() {
        let model = Tiny::new().load();
        let windows = ["a b c d e f g h i j", "i j k l m n o p q r", "q r s t u v w x y z"];
        let expected = unit(&sum(&model.embed(&windows).unwrap()));
        assert!(distance(&embed(&model, &letters(26)), &expected) < 1e-6);
    }

    #[test]
    fn a_huge_text_has_eight_windows_that_include_both_ends() {
        let model = Tiny::new().load();
        for repeats in [100, 3_000_000] {
            let windows = model.tokenize(&format!("a {}z", "m 杯 ".repeat(repeats))).unwrap();
            assert_eq!(windows.iter().map(Vec::len).collect::<Vec<_>>(), [12; 8]);
            assert_eq!((windows[0][1], windows[7][10]), (3, 28));
        }
    }

    #[test]
    fn padding_with_blanks_loses_nothing() {
        let model = Tiny::new().load();
        let padded = ["a", "b", "c", "d"].join(&" \n".repeat(100_000));
        assert_eq!(embed(&model, &padded), embed(&model, "a b c d"));
    }

    #[test]
    fn one_short_text_never_starts_the_pool() {
        if in_child_process("computation::one_short_text_never_starts_the_pool", &[]) {
            embed(&Tiny::new().load(), "a b c");
            assert!(rayon::ThreadPoolBuilder::new().build_global().is_ok());
        }
    }

    proptest! {
        #[test]
        fn any_texts_get_the_unit_vectors_they_would_alone(
            texts in prop::collection::vec("[a-z ]{0,80}|(?s).{0,40}|\\PC{2000,3000}", 0..20),
        ) {
            let model = Tiny::new().load();
            let vectors = model.embed(&texts.iter().map(String::as_str).collect::<Vec<_>>()).unwrap();
            prop_assert_eq!(&vectors, &texts.iter().map(|text| embed(&model, text)).collect::<Vec<_>>());
            prop_assert!(vectors.iter().all(|vector| distance(vector, &unit(vector)) < 1e-6));
        }
    }
}

mod broken_files {
    use super::*;

    #[test]
    fn what_is_not_implemented_is_refused_by_name() {
        let config = |key, value| Tiny::new().set("config.json", key, value);
        let mut dense = Tiny::new();
        let modules = dense.json.get_mut("modules.json").unwrap().as_array_mut().unwrap();
        modules.push(json!({"type": "sentence_transformers.models.Dense", "path": "2_Dense"}));
        for (tiny, name) in [
            (config("model_type", json!("mpnet")), "mpnet"),
            (config("hidden_act", json!("gelu_new")), "gelu_new"),
            (config("position_embedding_type", json!("relative_key")), "relative_key"),
            (config("is_decoder", json!(true)), "is_decoder"),
            (config("auto_map", json!({"AutoModel": "custom.Model"})), "auto_map"),
            (Tiny::new().set(POOLING, "pooling_mode_max_tokens", json!(true)), "max_tokens"),
            (Tiny::new().set(POOLING, "pooling_mode", json!(["mean", "cls"])), "mean and cls"),
            (Tiny { dtype: Dtype::I32, ..Tiny::new() }, "I32"),
            (dense, "Dense"),
        ] {
            let error = tiny.refusal();
            assert!(
                matches!(error, ModelError::Unsupported { .. }) && error.to_string().contains(name),
                "{error}"
            );
        }
    }

    #[test]
    fn a_missing_or_truncated_file_is_named() {
        let files = Tiny::new().files();
        for (&name, bytes) in &files.0 {
            let folder = files.on_disk();
            for length in [0, bytes.len() / 2, bytes.len() - 1] {
                fs::write(folder.path().join(name), &bytes[..length]).unwrap();
                let error = SentenceModel::from_dir(&folder).unwrap_err();
                assert!(matches!(error, ModelError::InvalidFile { file, .. } if file == name), "{error}");
            }
            fs::remove_file(folder.path().join(name)).unwrap();
            let error = SentenceModel::from_dir(&folder).unwrap_err();
            assert!(matches!(error, ModelError::MissingFile { file, .. } if file == name), "{error}");
        }
        assert!(matches!(SentenceModel::from_bytes(ModelFiles::new()), Err(ModelError::MissingFile { .. })));
    }

    #[test]
    fn files_that_contradict_each_other_are_refused() {
        let config = |key, value| Tiny::new().set("config.json", key, value);
        let post_processor = |value| Tiny::new().set("tokenizer.json", "post_processor", value);
        let undeclared =
            json!([{"SpecialToken": {"id": "[X]", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]);
        for tiny in [
            config("num_attention_heads", json!(0)),
            config("num_attention_heads", json!(4)),
            config("num_hidden_layers", json!(u64::MAX)),
            config("vocab_size", json!(u64::MAX)),
            config("hidden_size", json!(-21)),
            config("layer_norm_eps", json!(-1)),
            Tiny::new().set(SENTENCE, "max_seq_length", json!(2)),
            Tiny::new().set(POOLING, "pooling_mode_mean_tokens", json!(false)),
            post_processor(Value::Null),
            post_processor(json!({"type": "BertProcessing", "cls": ["[CLS]", 99], "sep": ["[SEP]", 2]})),
            post_processor(
                json!({"type": "TemplateProcessing", "single": undeclared, "pair": undeclared, "special_tokens": {}}),
            ),
        ] {
            let error = tiny.refusal();
            assert!(matches!(error, ModelError::InvalidFile { .. }), "{error}");
        }
    }

    #[test]
    fn damage_that_shows_only_in_use_is_an_error() {
        let mut stray_token = Tiny::new();
        stray_token.json.get_mut("tokenizer.json").unwrap()["model"]["vocab"]["z"] = json!(29);
        for (tiny, file) in [(stray_token, "tokenizer.json"), (Tiny::new().with_weight(f32::NAN), WEIGHTS)] {
            assert!(tiny.load().embed(&["z"]).unwrap_err().to_string().contains(file));
        }
    }

    proptest! {
        #[test]
        fn a_changed_byte_gives_an_error_or_finite_vectors(
            file in 0..6_usize,
            place: prop::sample::Index,
            byte in prop_oneof![any::<u8>(), b'0'..=b'9'],
        ) {
            let mut files = Tiny::new().files();
            *place.get_mut(files.0.values_mut().nth(file).unwrap()) = byte;
            if let Ok(model) = SentenceModel::from_bytes(files.in_memory())
                && let Ok(vectors) = model.embed(&[&letters(30), "?"])
            {
                prop_assert!(vectors.concat().iter().all(|value| value.is_finite()));
            }
        }
    }
}

mod hub {
    use super::*;

    const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
    const NAME: &str = "acme/tiny";

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    enum Fault {
        #[default]
        None,
        WeightsCutShort,
        UnsizedWeightsCutShort,
        LoginPage,
        PathAsCommit,
        Status(u16),
    }

    #[derive(Default)]
    struct State {
        fault: Fault,
        requests: Vec<String>,
    }

    /// Serves one model under every name. Like the real hub, it redirects requests for weights.
    struct MockHub {
        url: String,
        state: Arc<Mutex<State>>,
        cache: TempDir,
    }

    impl MockHub {
        fn serving(tiny: &Tiny) -> Self {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            let (files, state) = (tiny.files(), Arc::<Mutex<State>>::default());
            let shared = Arc::clone(&state);
            thread::spawn(move || {
                listener.incoming().for_each(|stream| answer(&stream.unwrap(), &files, &shared))
            });
            Self { url, state, cache: tempdir().unwrap() }
        }

        fn client(&self) -> Hub {
            Hub::from_env().endpoint(&self.url).cache(self.cache.path()).offline(false)
        }

        fn fail(&self, fault: Fault) {
            self.state.lock().unwrap().fault = fault;
        }

        fn requests(&self, containing: &str) -> usize {
            self.state.lock().unwrap().requests.iter().filter(|request| request.contains(containing)).count()
        }
    }

    fn answer(mut stream: &TcpStream, files: &Files, state: &Mutex<State>) {
        let lines = BufReader::new(stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let request = lines.collect::<Vec<_>>().join("\n");
        let mut state = state.lock().unwrap();
        state.requests.push(request.clone());

        let path = request.split(' ').nth(1).unwrap();
        let file = path.splitn(6, '/').last().unwrap();
        let commit = if state.fault == Fault::PathAsCommit { "../../elsewhere" } else { COMMIT };
        let weights = &files.0[WEIGHTS][..];
        let sized = |body: &[u8]| format!("content-length: {}\r\n", body.len());
        let (status, headers, body): (u16, String, &[u8]) = match (state.fault, file) {
            (Fault::Status(status), _) => (status, sized(b""), b""),
            (Fault::LoginPage, _) => (200, sized(b"<html>"), b"<html>"),
            (_, WEIGHTS) => (302, format!("location: /blob\r\n{}", sized(b"")), b""),
            (Fault::WeightsCutShort, "blob") => (200, sized(weights), &weights[..weights.len() - 9]),
            (Fault::UnsizedWeightsCutShort, "blob") => (200, String::new(), &weights[..weights.len() - 9]),
            (_, "blob") => (200, sized(weights), weights),
            _ => (200, sized(&files.0[file]), &files.0[file]),
        };
        let head = format!(
            "HTTP/1.1 {status} Mock\r\nconnection: close\r\nx-repo-commit: {commit}\r\n{headers}\r\n"
        );
        let body = if request.starts_with("HEAD") { b"" } else { body };
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    }

    #[test]
    fn a_model_is_downloaded_once_and_its_name_loads_it_again() {
        let mock = MockHub::serving(&Tiny::new());
        let id = mock.client().load(NAME).unwrap().id();
        assert_eq!(id.name(), format!("{NAME}@{COMMIT}"));
        assert_eq!(id.fingerprint(), Tiny::new().load().id().fingerprint());

        let requests = mock.requests("");
        for name in [NAME, id.name()] {
            for offline in [false, true] {
                assert_eq!(mock.client().offline(offline).load(name).unwrap().id(), id);
            }
        }
        assert_eq!(mock.requests(""), requests);
    }

    #[test]
    fn progress_runs_from_nothing_to_the_whole_file() {
        let mock = MockHub::serving(&Tiny::new());
        let (sender, reports) = std::sync::mpsc::channel();
        mock.client().on_progress(move |progress| sender.send(progress).unwrap()).load(NAME).unwrap();
        let size = Tiny::new().files().0[WEIGHTS].len() as u64;
        let weights = reports.try_iter().filter(|progress| progress.file == WEIGHTS);
        let seen: Vec<_> = weights.map(|progress| (progress.received, progress.total)).collect();
        assert_eq!(seen, [(0, Some(size)), (size, Some(size))]);
    }

    #[test]
    fn a_fetched_folder_keeps_its_hub_name_until_it_is_changed() {
        let mock = MockHub::serving(&Tiny::new());
        let parent = tempdir().unwrap();
        let folder = parent.path().join("new/folder");
        let id = mock.client().fetch(NAME, &folder).unwrap();
        assert_eq!(id, mock.client().load(NAME).unwrap().id());
        assert_eq!(SentenceModel::from_dir(&folder).unwrap().id(), id);

        fs::write(folder.join(SENTENCE), r#"{"max_seq_length": 8}"#).unwrap();
        assert_eq!(SentenceModel::from_dir(&folder).unwrap().id().name(), "local 2-layer BERT model");
        mock.client().fetch(NAME, &folder).unwrap();
        assert_eq!(SentenceModel::from_dir(&folder).unwrap().id(), id);
    }

    #[test]
    fn a_failed_download_leaves_nothing_that_is_trusted() {
        use Fault::*;
        for fault in [WeightsCutShort, UnsizedWeightsCutShort, LoginPage, PathAsCommit, Status(500)] {
            let mock = MockHub::serving(&Tiny::new());
            mock.fail(fault);
            assert!(matches!(mock.client().load(NAME), Err(ModelError::Download { .. })), "{fault:?}");
            let pinned = format!("{NAME}@{COMMIT}");
            assert!(matches!(mock.client().offline(true).load(&pinned), Err(ModelError::Offline { .. })));
            mock.fail(None);
            assert_eq!(embed(&mock.client().load(NAME).unwrap(), "a"), embed(&Tiny::new().load(), "a"));
        }
    }

    #[test]
    fn an_absent_or_private_model_is_unavailable() {
        let mock = MockHub::serving(&Tiny::new());
        for expected in [401, 404] {
            mock.fail(Fault::Status(expected));
            assert!(
                matches!(mock.client().load(NAME), Err(ModelError::Unavailable { status, .. }) if status == expected)
            );
        }
    }

    #[test]
    fn concurrent_loads_share_one_download_and_clear_up_after_a_killed_one() {
        let mock = MockHub::serving(&Tiny::new());
        let leftover = mock.cache.path().join("models--acme--tiny/.episodb-partial-killed");
        fs::create_dir_all(leftover.parent().unwrap()).unwrap();
        fs::write(&leftover, "half").unwrap();
        thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| mock.client().load(NAME).unwrap());
            }
        });
        assert_eq!(mock.requests(WEIGHTS), 1);
        assert!(!leftover.exists());
    }

    #[test]
    fn an_unsupported_model_is_refused_before_its_weights_are_downloaded() {
        let mock = MockHub::serving(&Tiny::new().set("config.json", "model_type", json!("mpnet")));
        assert!(matches!(mock.client().load(NAME), Err(ModelError::Unsupported { .. })));
        assert_eq!(mock.requests(WEIGHTS), 0);
    }

    #[test]
    fn deleting_the_folder_named_mends_a_damaged_cache() {
        let mock = MockHub::serving(&Tiny::new());
        let id = mock.client().load(NAME).unwrap().id();
        fs::write(mock.cache.path().join(format!("models--acme--tiny/snapshots/{COMMIT}/{WEIGHTS}")), "")
            .unwrap();
        let Err(ModelError::DamagedCache { folder, .. }) = mock.client().load(NAME) else {
            panic!("the damage went unreported");
        };
        fs::remove_dir_all(folder).unwrap();
        assert_eq!(mock.client().load(NAME).unwrap().id(), id);
    }

    #[test]
    fn the_default_model_is_pinned_and_no_other_passes_for_it() {
        let mock = MockHub::serving(&Tiny::new());
        assert!(matches!(mock.client().load(DEFAULT_MODEL), Err(ModelError::DamagedCache { .. })));
        assert_eq!(mock.requests("/resolve/1110a243fdf4706b3f48f1d95db1a4f5529b4d41/"), 6);
    }

    #[test]
    fn a_bad_name_reaches_neither_the_disk_nor_the_hub() {
        let mock = MockHub::serving(&Tiny::new());
        let names = [
            "", "tiny", "/tiny", "../tiny", "a/..", "a/b/c", "a\\b/c", "a/b@", "a/b@..", "a/b@../c", "a/b?c",
            "a--b/c",
        ];
        for name in names.into_iter().chain([Tiny::new().load().id().name()]) {
            assert!(matches!(mock.client().load(name), Err(ModelError::InvalidName { .. })), "{name}");
        }
        assert_eq!((mock.requests(""), fs::read_dir(&mock.cache).unwrap().count()), (0, 0));
    }

    #[test]
    fn the_environment_chooses_the_endpoint_token_and_home() {
        let mock = MockHub::serving(&Tiny::new());
        let home = mock.cache.path().to_str().unwrap();
        let variables = [("HF_ENDPOINT", &*mock.url), ("HF_TOKEN", "made-up"), ("HF_HOME", home)];
        if in_child_process("hub::the_environment_chooses_the_endpoint_token_and_home", &variables) {
            SentenceModel::from_hub(NAME).unwrap();
        } else {
            assert!(mock.requests("Bearer made-up") >= 7);
            assert!(mock.cache.path().join("hub/models--acme--tiny/refs/main").exists());
        }
    }

    #[test]
    fn the_environment_chooses_the_cache_and_forbids_downloads() {
        let mock = MockHub::serving(&Tiny::new());
        mock.client().load(NAME).unwrap();
        let cache = mock.cache.path().to_str().unwrap();
        let variables = [("HF_ENDPOINT", &*mock.url), ("HF_HUB_CACHE", cache), ("HF_HUB_OFFLINE", "True")];
        if in_child_process("hub::the_environment_chooses_the_cache_and_forbids_downloads", &variables) {
            SentenceModel::from_hub(NAME).unwrap();
            assert!(matches!(SentenceModel::from_hub("acme/other"), Err(ModelError::Offline { .. })));
        } else {
            assert_eq!(mock.requests("acme/other"), 0);
        }
    }
}
