//! The local model: MiniLM against golden vectors, and a tiny made-up model against a plain
//! reference, broken files and a mock hub.

mod broken_files;
mod choosing;
mod computation;
mod hub;
mod minilm;
mod proxies;
mod reading;
mod saved;
#[path = "../common/texts.rs"]
mod texts;
mod tiny;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};
use std::{env, fs, thread};

use episodb::Embedder;
use episodb::embed::{DEFAULT_MODEL, Hub, ModelError, ModelFiles, SentenceModel};
use half::{bf16, f16};
use proptest::prelude::*;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};
use tiny::{Files, Tiny};

const WEIGHTS: &str = "model.safetensors";
const POOLING: &str = "1_Pooling/config.json";
const SENTENCE: &str = "sentence_bert_config.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
const ENCODING: &str = "config_sentence_transformers.json";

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
    for (inherited, _) in env::vars_os() {
        let name = inherited.to_string_lossy().to_uppercase();
        if ["HF_", "HUGGING", "TRANSFORMERS_"].iter().any(|start| name.starts_with(start))
            || name.ends_with("_PROXY")
        {
            child.env_remove(inherited);
        }
    }
    let output = String::from_utf8(child.envs(variables.iter().copied()).output().unwrap().stdout).unwrap();
    assert!(output.contains("1 passed"), "{output}");
    false
}

fn letters(count: usize) -> String {
    ('a'..='z').cycle().take(count).flat_map(|letter| [letter, ' ']).collect()
}
