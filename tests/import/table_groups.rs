//! Which rows of a table are one episode.

use episodb::Database;
use episodb::import::{Field, Import};

use crate::common::{ids, imported, notes, run};

fn lengths(file: &str) -> Vec<usize> {
    let snapshot = imported(file).snapshot().unwrap();
    snapshot.episodes().map(Result::unwrap).map(|episode| episode.steps().unwrap().len()).collect()
}

#[test]
fn an_episode_ends_where_it_is_terminated_or_truncated() {
    let file =
        "obs,action,terminated,truncated\na,x,False,False\nb,x,True,False\nc,x,False,True\nd,x,False,False";
    assert_eq!(lengths(file), [2, 1, 1]);
    // Alone, it may be about the text.
    assert_eq!(lengths("obs,action,truncated\na,x,True\nb,x,False"), [2]);
}

#[test]
fn done_divides_the_rows_of_a_task() {
    let file = "task_id,obs,action,done\nt,a,x,0\nt,b,x,1\nt,c,x,0\nt,d,x,1\nt,e,,1";
    assert_eq!(lengths(file), [2, 3]);
    assert_eq!(lengths(&file.replace("task_id", "episode")), [5]);
    assert_eq!(lengths("task_id,step,obs,action,done\nt,1,b,x,1\nt,0,a,x,0"), [2]);
    let always = file.replace(",0", ",1");
    assert!(lengths(&always) == [5] && notes(&always).contains("name that column as done"));
}

#[test]
fn a_second_id_divides_the_rows_that_share_the_first() {
    let file = "run_id,task_id,obs,action\nr1,t,a,x\nr2,t,b,x\nr1,t,c,x\nr2,t,d,x";
    assert_eq!(ids(&imported(file)), ["r1-t", "r2-t"]);
    assert!(notes(file).contains("name \"task_id\" as id"));
    let database = Database::in_memory().unwrap();
    run(Import::new().field(Field::Id, "task_id"), &database, file).unwrap();
    assert_eq!(ids(&database), ["t"]);
    let counted = "task_id,episode,step,obs,action\nt1,0,0,a,x\nt2,0,0,b,x\nt2,1,0,c,x";
    assert_eq!(ids(&imported(counted)), ["t1-0", "t2-0", "t2-1"]);
}

#[test]
fn an_id_that_changes_within_an_episode_divides_nothing() {
    assert_eq!(lengths("episode,run_id,obs,action\ne,1,a,x\ne,2,b,x"), [2]);
    assert_eq!(lengths("episode,task_id,step,obs,action\ne,1,0,a,x\ne,1,1,b,x\ne,2,2,c,x"), [3]);
}

#[test]
fn the_id_of_a_message_is_its_conversations_if_the_reply_shares_it() {
    let file = "id,role,content\nc1,user,Q\nc1,assistant,A\nc2,user,R\nc2,assistant,B";
    assert_eq!(ids(&imported(file)), ["c1", "c2"]);
    assert_eq!(lengths("id,role,content\n1,user,Q\n2,assistant,A\n3,user,R\n4,assistant,B"), [2]);
}
