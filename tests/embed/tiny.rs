//! A tiny made-up model: its files, and its vectors computed the plain way.

use super::*;

/// A model whose sizes are multiples of nothing, so that every remainder in the kernels is used.
/// Its words are the letters, and its window holds ten of them.
#[derive(Clone)]
pub struct Tiny {
    pub json: BTreeMap<&'static str, Value>,
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
    pub dtype: Dtype,
}

impl Tiny {
    const HIDDEN: usize = 21;
    const HEAD: usize = 7;

    pub fn new() -> Self {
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

    pub fn set(mut self, file: &str, key: &str, value: Value) -> Self {
        self.json.get_mut(file).unwrap()[key] = value;
        self
    }

    pub fn with(mut self, file: &'static str, content: Value) -> Self {
        self.json.insert(file, content);
        self
    }

    pub fn with_weight(mut self, value: f32) -> Self {
        self.tensors.get_mut("encoder.layer.1.intermediate.dense.weight").unwrap().1[5] = value;
        self
    }

    pub fn files(&self) -> Files {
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

    pub fn load(&self) -> SentenceModel {
        SentenceModel::from_bytes(self.files().in_memory()).unwrap()
    }

    pub fn refusal(&self) -> ModelError {
        SentenceModel::from_bytes(self.files().in_memory()).unwrap_err()
    }

    pub fn rows(&self, name: &str) -> Vec<Vec<f32>> {
        let (shape, values) = &self.tensors[name];
        values.chunks(*shape.last().unwrap()).map(<[f32]>::to_vec).collect()
    }

    pub fn linear(&self, name: &str, input: &[f32]) -> Vec<f32> {
        let dot = |row: &Vec<f32>| row.iter().zip(input).map(|(a, b)| a * b).sum();
        let product = self.rows(&format!("{name}.weight")).iter().map(dot).collect();
        sum(&[product, self.rows(&format!("{name}.bias")).remove(0)])
    }

    pub fn normed_sum(&self, name: &str, terms: &[Vec<f32>]) -> Vec<f32> {
        let input = sum(terms);
        let mean = input.iter().sum::<f32>() / Self::HIDDEN as f32;
        let variance = input.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / Self::HIDDEN as f32;
        let [weight, bias] = ["weight", "bias"].map(|part| self.rows(&format!("{name}.{part}")).remove(0));
        (0..Self::HIDDEN)
            .map(|i| (input[i] - mean) / (variance + 0.01).sqrt() * weight[i] + bias[i])
            .collect()
    }

    /// BERT as its paper writes it, a token at a time.
    pub fn reference(&self, ids: &[u32]) -> Vec<Vec<f32>> {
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
pub struct Files(pub BTreeMap<&'static str, Vec<u8>>);

impl Files {
    pub fn in_memory(&self) -> ModelFiles {
        let mut files = ModelFiles::new();
        if let Some(bytes) = self.0.get(TOKENIZER_CONFIG) {
            files = files.tokenizer_config(bytes.clone());
        }
        if let Some(bytes) = self.0.get(ENCODING) {
            files = files.encoding_config(bytes.clone());
        }
        files
            .config(self.0["config.json"].clone())
            .modules(self.0["modules.json"].clone())
            .sentence_config(self.0[SENTENCE].clone())
            .pooling(self.0[POOLING].clone())
            .tokenizer(self.0["tokenizer.json"].clone())
            .weights(self.0[WEIGHTS].clone())
    }

    pub fn on_disk(&self) -> TempDir {
        let folder = tempdir().unwrap();
        fs::create_dir(folder.path().join("1_Pooling")).unwrap();
        for (file, bytes) in &self.0 {
            fs::write(folder.path().join(file), bytes).unwrap();
        }
        folder
    }
}
